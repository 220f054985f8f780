name: rbot site

# Builds the site from the data branch. It does nothing until the source in Settings → Pages is
# GitHub Actions, and it never replaces a site that is not rbot's.
on:
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [rbot, rbot schedule]
    types: [completed]
  workflow_dispatch:

permissions: {}

jobs:
  build:
    if: >-
      github.event_name != 'workflow_run'
      || (github.event.workflow_run.head_repository.full_name == github.repository
      && github.event.workflow_run.event != 'merge_group'
      && github.event.workflow_run.conclusion != 'skipped')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: rbot-site-build
    permissions:
      contents: read
      pages: read # whether the site is public
      deployments: read # whether another site is there
    outputs:
      deployment: ${{ steps.site.outputs.deployment }}
    steps:
      # The default branch's copy of the Action: a pull request's copy must not get this token.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          ref: ${{ github.event.repository.default_branch }}
      - id: site
        uses: ./action # zizmor: ignore[self-repository]
        with:
          mode: site
          # A private repository's Pages site is public by default. rbot deploys to such a site
          # only with `public-site: true`.

  deploy:
    needs: build
    if: needs.build.outputs.deployment != ''
    runs-on: ubuntu-latest
    timeout-minutes: 20
    concurrency: rbot-site-deploy
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.url }}
    steps:
      # The default branch's copy of the Action: a pull request's copy must not get this token.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          ref: ${{ github.event.repository.default_branch }}
      # actions/deploy-pages would keep the old site until the default branch moves.
      - id: pages
        uses: ./action # zizmor: ignore[self-repository]
        with:
          mode: deploy
          deployment: ${{ needs.build.outputs.deployment }}
