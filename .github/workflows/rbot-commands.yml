name: rbot commands

# `/rbot accept REASON` and `/rbot fix` in a pull request's comments. rbot obeys only people with
# write access. Never check out or run a pull request's code here.
on:
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created]

permissions: {}

jobs:
  command:
    if: github.event.issue.pull_request && startsWith(github.event.comment.body, '/rbot')
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      actions: read # the review's artifact
      contents: write # the commit
      pull-requests: write # the reply
      checks: write # the check run
      statuses: write # its copy, which a later run cannot hide
    steps:
      # The default branch's copy of the Action: a pull request's copy must not get this token.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          ref: ${{ github.event.repository.default_branch }}
      - uses: ./action # zizmor: ignore[self-repository]
        with:
          mode: publish
          commands: true
