name: rbot schedule

# Stress sets and advice for the site. They never decide a merge.
on:
  schedule:
    - cron: "23 4 * * 1"
  workflow_dispatch:

permissions: {}

jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # If a stage runs your own code, set up its language and dependencies here.
      - uses: ./action # zizmor: ignore[self-repository]
        with:
          mode: scheduled
          config: bot/rbot/handbook/rbot.toml

  publish:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write # the history
      pull-requests: read # which have closed, so that their reports expire
      # For one issue that stays open while there is advice, add `issues: write` here, and
      # `advice-issue: true` below. For one pull request with better values of your
      # `[[advisor.knobs]]`, have `pull-requests: write` here, and `advice-pull-request: true` below.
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
          history: true
