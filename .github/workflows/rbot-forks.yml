name: rbot forks

# Runs of forks and Dependabot cannot write. This publishes their reports, from validated JSON
# alone. Never check out or run a pull request's code here.
on:
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [rbot]
    types: [completed]

permissions: {}

jobs:
  publish:
    if: >-
      github.event.workflow_run.event == 'pull_request'
      && github.event.workflow_run.conclusion != 'action_required'
      && github.event.workflow_run.conclusion != 'skipped'
      && (github.event.workflow_run.head_repository.full_name != github.repository
      || github.event.workflow_run.actor.login == 'dependabot[bot]')
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      actions: read # the first run's artifact
      contents: read
      pull-requests: write # the comment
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
          config: bot/rbot/handbook/rbot.toml
