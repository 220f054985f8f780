name: rbot
description: Review what a pull request does to retrieval.
branding:
  icon: search
  color: blue

inputs:
  mode:
    description: >-
      `check` runs the pipeline, `publish` writes the result to GitHub, and `all` does both in one
      job. `scheduled` runs Forge and the Advisor. `site` builds the site from the history,
      and `deploy` puts that on Pages. `start` shows the check as running.
    default: all
  config:
    description: The config's path. By default rbot.toml, or pyproject.toml with [tool.rbot].
    default: ""
  token:
    description: The token to fetch and publish with. The pipeline never gets it.
    default: ${{ github.token }}
  comment:
    description: When to comment on a pull request; `changes`, `always` or `never`.
    default: changes
  commands:
    description: Offer `/rbot accept` and `/rbot fix`; on a comment's event, carry them out.
    default: "false"
  check-run:
    description: Write a check run, with annotations.
    default: "true"
  lock:
    description: >-
      What to do about a stale lock; `auto`, `off`, `commit`, `verify` or `on-merge`. Give the
      `check` and the `publish` job the same value.
    default: "off"
  shards:
    description: A folder with the files of `rbot snapshot --shard`, to review instead of a run.
    default: ""
  informational:
    description: Report, but never fail the job or the check run.
    default: "false"
  history:
    description: Store reports on the data branch.
    default: "false"
  history-branch:
    description: The data branch.
    default: rbot-data
  advice-issue:
    description: Keep one issue open while a scheduled run has advice.
    default: "false"
  advice-pull-request:
    description: Keep one pull request open while other values of the config's knobs are better.
    default: "false"
  site-url:
    description: Where rbot's site is, if it is private or not at the top of the Pages site.
    default: ""
  site-folder:
    description: Build the site into this folder, for you to deploy as part of your own.
    default: ""
  public-site:
    description: Allow a private repository's reports on a site that anyone can read.
    default: "false"
  replace-site:
    description: Deploy although the Pages site cannot be told to be rbot's.
    default: "false"
  deployment:
    description: With `mode` set to `deploy`, the output of that name from `site`.
    default: ""
  extras:
    description: Extras of rbot to install, such as `onnx,qdrant`.
    default: ""
  plugins:
    description: >-
      Plug-ins to install beside rbot, one a line, as pip takes them: `name==1.2` or `./folder`.
      Only a job that runs the pipeline installs them.
    default: ""
  python-version:
    description: The Python that rbot itself runs on. Your retriever keeps the job's own.
    default: "3.11"
  cache:
    description: Keep rbot's environment, models, embeddings and indexes in the Actions cache.
    default: "true"

outputs:
  verdict:
    description: "`pass`, `inconclusive`, `fail` or `error`. Empty if the event needed no review."
    value: ${{ steps.check.outputs.verdict || steps.publish.outputs.verdict }}
  report:
    description: The path of the report as JSON, in the job that ran the pipeline.
    value: ${{ steps.check.outputs.report }}
  url:
    description: The report's page on the site, or else the run's summary.
    value: ${{ steps.publish.outputs.url || steps.check.outputs.url || steps.deploy.outputs.url }}
  lock-commit:
    description: The commit that refreshed the lock, if one was pushed.
    value: ${{ steps.publish.outputs.lock-commit }}
  deploy:
    description: "`true` if a site was uploaded for actions/deploy-pages."
    value: ${{ steps.site.outputs.deploy }}
  deployment:
    description: What `deploy` needs to know of the site that was uploaded. Empty if none was.
    value: ${{ steps.uploaded.outputs.deployment }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: environment
      name: Locate rbot's environment
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install.sh" locate
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        RBOT_EXTRAS: ${{ inputs.extras }}
        RBOT_MODE: ${{ inputs.mode }}

    # A job that runs the pipeline can write to the cache, so one that only publishes reads none.
    - id: environment-cache
      if: >-
        inputs.cache == 'true'
        && (inputs.mode == 'all' || inputs.mode == 'check' || inputs.mode == 'scheduled')
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.environment.outputs.folder }}
        key: ${{ steps.environment.outputs.key }}

    - name: Install rbot
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install.sh" install
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        RBOT_EXTRAS: ${{ inputs.extras }}
        RBOT_MODE: ${{ inputs.mode }}

    - if: steps.environment-cache.outcome == 'success' && steps.environment-cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.environment.outputs.folder }}
        key: ${{ steps.environment.outputs.key }}

    - id: prepare
      name: Read the event and fetch the base
      shell: bash
      run: '"$RBOT_ACTION_PYTHON" -I -m rbot action prepare'
      env:
        RBOT_ACTION_PYTHON: ${{ steps.environment.outputs.python }}
        GITHUB_TOKEN: ${{ inputs.token }}
        RBOT_INPUT_MODE: ${{ inputs.mode }}
        RBOT_INPUT_CONFIG: ${{ inputs.config }}
        RBOT_INPUT_COMMANDS: ${{ inputs.commands }}
        RBOT_INPUT_CHECK_RUN: ${{ inputs.check-run }}
        RBOT_INPUT_LOCK: ${{ inputs.lock }}
        RBOT_INPUT_HISTORY_BRANCH: ${{ inputs.history-branch }}

    # After `prepare`, which refuses privileged events: installing a folder runs the change's code.
    - name: Install plug-ins
      if: steps.prepare.outputs.check == 'true' && inputs.plugins != ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install.sh" plugins
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        RBOT_EXTRAS: ${{ inputs.extras }}
        RBOT_MODE: ${{ inputs.mode }}
        GITHUB_TOKEN: ""
        GH_TOKEN: ""
        RBOT_PLUGINS: ${{ inputs.plugins }}

    - id: data-cache
      if: steps.prepare.outputs.check == 'true' && inputs.cache == 'true'
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.cache }}
        key: ${{ steps.prepare.outputs.artifact }}-
        restore-keys: ${{ steps.prepare.outputs.artifact }}-

    # Apart from the data, which changes with most commits.
    - id: model-cache
      if: steps.prepare.outputs.models != '' && inputs.cache == 'true'
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.models }}
        key: ${{ steps.prepare.outputs.models-key }}-
        restore-keys: ${{ steps.prepare.outputs.models-key }}-

    - id: check
      name: Run the pipeline
      if: steps.prepare.outputs.check == 'true'
      shell: bash
      run: '"$RBOT_ACTION_PYTHON" -I -m rbot action check'
      env:
        RBOT_ACTION_PYTHON: ${{ steps.environment.outputs.python }}
        GITHUB_TOKEN: ""
        GH_TOKEN: ""
        RBOT_INPUT_SHARDS: ${{ inputs.shards }}
        RBOT_INPUT_COMMANDS: ${{ inputs.commands }}
        RBOT_INPUT_CONFIG: ${{ inputs.config }}
        RBOT_INPUT_LOCK: ${{ inputs.lock }}
        RBOT_INPUT_INFORMATIONAL: ${{ inputs.informational }}

    - if: >-
        inputs.cache == 'true' && steps.check.outputs.cache-key != ''
        && steps.check.outputs.cache-key != steps.data-cache.outputs.cache-matched-key
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.cache }}
        key: ${{ steps.check.outputs.cache-key }}

    - if: >-
        steps.model-cache.outcome == 'success' && steps.check.outputs.models-key != ''
        && steps.check.outputs.models-key != steps.model-cache.outputs.cache-matched-key
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.models }}
        key: ${{ steps.check.outputs.models-key }}

    # Enterprise Server has no such artifacts, and a job that also publishes can do without.
    - id: upload
      if: steps.prepare.outputs.check == 'true'
      continue-on-error: true
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.prepare.outputs.artifact }}
        path: ${{ steps.prepare.outputs.folder }}
        if-no-files-found: ignore
        overwrite: true

    # Otherwise the published failure would lead to a run in which every job is green.
    - name: Fail if the report cannot reach the job that publishes
      if: steps.upload.outcome == 'failure' && inputs.mode == 'check'
      shell: bash
      run: |
        [[ $GITHUB_API_URL == */api/v3 ]] && exit
        echo "::error title=rbot::The report could not be uploaded, so it cannot be published." \
          "If the account's artifact storage is full, free some. Then run the failed jobs again."
        [[ $INFORMATIONAL == true ]]
      env:
        INFORMATIONAL: ${{ inputs.informational }}

    # With no artifact, the next step publishes that the review did not finish.
    - if: steps.prepare.outputs.download == 'true'
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: ${{ steps.prepare.outputs.artifact }}
        path: ${{ steps.prepare.outputs.folder }}
        run-id: ${{ steps.prepare.outputs.run-id }}
        github-token: ${{ github.event_name == 'workflow_run' && github.token || '' }}

    - id: publish
      name: Publish
      if: steps.prepare.outputs.publish == 'true'
      shell: bash
      run: '"$RBOT_ACTION_PYTHON" -I -m rbot action publish'
      env:
        RBOT_ACTION_PYTHON: ${{ steps.environment.outputs.python }}
        GITHUB_TOKEN: ${{ inputs.token }}
        RBOT_INPUT_MODE: ${{ inputs.mode }}
        RBOT_INPUT_CONFIG: ${{ inputs.config }}
        RBOT_INPUT_COMMENT: ${{ inputs.comment }}
        RBOT_INPUT_COMMANDS: ${{ inputs.commands }}
        RBOT_INPUT_CHECK_RUN: ${{ inputs.check-run }}
        RBOT_INPUT_LOCK: ${{ inputs.lock }}
        RBOT_INPUT_INFORMATIONAL: ${{ inputs.informational }}
        RBOT_INPUT_HISTORY: ${{ inputs.history }}
        RBOT_INPUT_HISTORY_BRANCH: ${{ inputs.history-branch }}
        RBOT_INPUT_ADVICE_ISSUE: ${{ inputs.advice-issue }}
        RBOT_INPUT_ADVICE_PULL_REQUEST: ${{ inputs.advice-pull-request }}
        RBOT_INPUT_SITE_URL: ${{ inputs.site-url }}

    - id: site
      name: Build the site
      if: inputs.mode == 'site'
      shell: bash
      run: '"$RBOT_ACTION_PYTHON" -I -m rbot action site'
      env:
        RBOT_ACTION_PYTHON: ${{ steps.environment.outputs.python }}
        GITHUB_TOKEN: ${{ inputs.token }}
        RBOT_INPUT_HISTORY_BRANCH: ${{ inputs.history-branch }}
        RBOT_INPUT_SITE_FOLDER: ${{ inputs.site-folder }}
        RBOT_INPUT_PUBLIC_SITE: ${{ inputs.public-site }}
        RBOT_INPUT_REPLACE_SITE: ${{ inputs.replace-site }}

    - id: pages
      if: steps.site.outputs.deploy == 'true'
      uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
      with:
        path: ${{ steps.site.outputs.folder }}

    - id: uploaded
      name: Name the deployment
      if: steps.site.outputs.deploy == 'true'
      shell: bash
      run: echo "deployment=$DEPLOYMENT" >> "$GITHUB_OUTPUT"
      env:
        DEPLOYMENT: ${{ steps.site.outputs.commit }}:${{ steps.pages.outputs.artifact_id }}

    - id: deploy
      name: Deploy the site
      if: inputs.mode == 'deploy'
      shell: bash
      run: '"$RBOT_ACTION_PYTHON" -I -m rbot action deploy'
      env:
        RBOT_ACTION_PYTHON: ${{ steps.environment.outputs.python }}
        GITHUB_TOKEN: ${{ inputs.token }}
        RBOT_INPUT_DEPLOYMENT: ${{ inputs.deployment }}

    # Last, so that all is published first. Only an explicit `false` lets the job pass.
    - name: Fail if the review blocks
      if: steps.prepare.outputs.check == 'true' && steps.check.outputs.fail != 'false'
      shell: bash
      run: echo "rbot's review blocks this change. The job summary has the reason." && exit 1
