name: rbot

# Add no `paths:` filter: a required check that is filtered out stays pending for ever.
on:
  pull_request:
    # `edited` is for a new base branch. The jobs skip any other edit.
    types: [opened, synchronize, reopened, edited]
  merge_group:
  push:
    branches: [main]

permissions: {}

jobs:
  # Shows the check as running, in place of any verdict on an earlier base.
  start:
    if: >-
      (github.event.action != 'edited' || github.event.changes.base)
      && github.event.pull_request.head.repo.full_name == github.repository
      && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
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
          mode: start
          config: bot/rbot/handbook/rbot.toml

  # This job runs the pull request's code, so its token can only read.
  review:
    # A skipped job counts as passed, so it must not take the name of one that failed.
    name: ${{ (github.event.action != 'edited' || github.event.changes.base) && 'review' || 'no new base' }}
    if: github.event.action != 'edited' || github.event.changes.base
    runs-on: ubuntu-latest
    timeout-minutes: 60
    concurrency:
      group: rbot-${{ github.event.pull_request.number || github.run_id }}
      cancel-in-progress: true
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # If a stage runs your own code, set up its language and dependencies here.
      - uses: ./action # zizmor: ignore[self-repository]
        with:
          mode: check
          config: bot/rbot/handbook/rbot.toml
          lock: "off"
          commands: true

  # This job can write, so it runs none of that code. rbot-forks.yml serves forks and Dependabot.
  publish:
    needs: [start, review]
    if: >-
      !cancelled() && needs.review.result != 'skipped' && (github.event_name != 'pull_request'
      || (github.event.pull_request.head.repo.full_name == github.repository
      && github.actor != 'dependabot[bot]'))
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write # the lock commit and the history
      pull-requests: write # the comment
      checks: write # the check run
      statuses: write # its copy, which a later run cannot hide
      pages: read # where the site is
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
          lock: "off"
          commands: true
          history: true
