"""The set-up steps and the secrets in the workflows that `rbot init` writes."""

import pytest
import yaml

from support import help_desk

WORKFLOW = ".github/workflows/rbot.yml"
STAGE = '[stages.app]\ntype = "python"\ntarget = "api/app.py:search"\n'
PROJECT = '[project]\nname = "desk"\nversion = "1"\n'
COMMAND = '[stages.app]\ntype = "command"\ncommand = "node web/search.js"\n'


def written(folder, files, stage=STAGE):
    folder.write(help_desk.project() | {"rbot.toml": help_desk.config(more=stage)} | files)
    folder.rbot("init", "--force")
    return steps(folder)


def steps(folder):
    return yaml.safe_load(folder.read(WORKFLOW))["jobs"]["review"]["steps"]


@pytest.mark.parametrize(
    ("files", "stage", "command", "place"),
    [
        ({"uv.lock": "", "requirements.txt": ""}, STAGE, "uv sync --locked\n", None),
        ({"api/uv.lock": "", "requirements.txt": ""}, STAGE, "uv sync --locked\n", "api"),
        ({"poetry.lock": ""}, STAGE, "poetry install --no-root\n", None),
        (
            {"uv.lock": "", ".gitignore": "uv.lock", "pyproject.toml": PROJECT},
            STAGE,
            "install -r pyproject.toml",
            None,
        ),
        (
            {"pyproject.toml": f"{PROJECT}[build-system]", "src/desk/__init__.py": ""},
            STAGE,
            "install -e .",
            None,
        ),
        ({"web/package.json": "", "package-lock.json": ""}, COMMAND, "npm ci", None),
    ],
)
def test_packages_are_installed_by_the_projects_own_manager(folder, files, stage, command, place):
    *tools, install, _ = written(folder, files, stage)
    assert command in install["run"] and install.get("working-directory") == place
    assert ("setup-uv" in tools[-1]["uses"]) == install["run"].startswith("uv ")


def test_only_the_pipelines_step_gets_the_secrets_that_it_needs(folder):
    stages = (
        '[stages.shop]\ntype = "http"\nurl = "${SHOP_URL}?q={{query}}"\n'
        '[stages.dense]\ntype = "dense"\nbackend = "openai"\nmodel = "a"\n'
        '[stages.far]\ntype = "dense"\nmodel = "a"\n'
        'endpoint = "${FAR}"\nendpoint_key_env = "FAR_KEY"\n'
        f'{STAGE}[stages.all]\ntype = "rrf"\ninputs = ["shop", "dense", "far", "app"]\n'
    )
    files = {
        "api/app.py": "import os, db\nos.getenv('TOP_K', '4'), os.environ['HOME'], CohereRerank()",
        "api/db.py": "import os\nos.environ['DB_URL'], os.getenv('DB_PASSWORD', '')",
        "deploy.py": "import os\nos.environ['DEPLOY_KEY']",
    }
    names = [
        "COHERE_API_KEY",
        "DB_PASSWORD",
        "DB_URL",
        "FAR",
        "FAR_KEY",
        "OPENAI_API_KEY",
        "SHOP_URL",
    ]
    assert written(folder, files, stages)[-1]["env"] == {
        n: f"${{{{ secrets.{n} }}}}" for n in names
    }
    counts = [text.count("secrets.") for n, text in folder.contents().items() if "workflows" in n]
    assert sorted(counts) == [0, 0, 0, len(names), len(names)]


OWN_STEP = """\
      # The parser needs this.
      - name: Libraries
        run: |
          sudo apt-get update

          sudo apt-get install -y libmagic1 # 5 or later
"""


def test_force_keeps_the_users_variables_and_steps_and_renews_the_install(folder):
    written(folder, {"requirements.txt": "", "api/app.py": "import os\nos.environ['KEY']"})
    folder.edit(WORKFLOW, "      - run: pip", f"{OWN_STEP}      - run: pip")
    folder.edit(WORKFLOW, "secrets.KEY }}", "secrets.TEST_KEY }}\n          MODE: off")
    folder.edit(WORKFLOW, "jobs:\n", "env: {REGION: eu}\njobs:\n")
    folder.edit(WORKFLOW, "  review:\n", "  review:\n    services: {db: {image: postgres}}\n")
    folder.edit(WORKFLOW, "credentials: false", "credentials: false\n          lfs: true")
    checkout, _, own, uv, install, rbot = written(folder, {"uv.lock": ""})
    text = folder.read(WORKFLOW)
    assert OWN_STEP in text and own["name"] == "Libraries" and checkout["with"]["lfs"]
    assert "setup-uv" in uv["uses"] and install["run"].startswith("uv sync --locked")
    assert rbot["env"] == {"KEY": "${{ secrets.TEST_KEY }}", "MODE": "off"}
    workflow = yaml.safe_load(text)
    assert workflow["env"] == {"REGION": "eu"}
    assert workflow["jobs"]["review"]["services"] == {"db": {"image": "postgres"}}
    folder.edit(WORKFLOW, "--locked", "--locked --extra search")
    edited = folder.contents()
    assert "Replaced" not in folder.rbot("init", "--force") and folder.contents() == edited


def test_steps_in_brackets_are_kept_too(folder):
    own = "[{run: make models}, {uses: acme/rbot/action@v1, with: {mode: check}}]"
    found = written(folder, {WORKFLOW: f"on: pull_request\njobs:\n  review:\n    steps: {own}"})
    assert "checkout" in found[0]["uses"] and found[1] == {"run": "make models"}
