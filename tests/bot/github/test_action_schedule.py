"""The scheduled workflow and the site's, from the event to a deployed page."""

import json
import re

import pytest
import requests

from rbot.history import read_history
from support import help_desk
from support.github_scenes import (
    establish,
    workflow,
)

pytestmark = pytest.mark.slow


def deploy(team, actions, run):
    site = actions.run(workflow("rbot-site"), team.completed(run.id, run.trigger))
    assert site.results == {"build": "success", "deploy": "success"}, site.log


def test_the_scheduled_run_is_stored_and_deployed(github, team, actions):
    establish(team)
    github.enable_pages()
    trigger = team.on_main("schedule")
    weekly = actions.run(workflow("rbot-schedule"), trigger)
    assert weekly.results == {"measure": "success", "publish": "success"}, weekly.log
    team.switch("main")
    ((entry,),) = [p.scheduled for p in read_history("rbot-data", team.clone).projects]
    assert entry.has("forge.json") and entry.report().verdict == "pass"
    deploy(team, actions, weekly)
    assert requests.get(github.site_url, timeout=10).status_code == 200


def test_a_comments_link_is_explained_until_its_report_is_deployed(github, team, actions):
    github.enable_pages()
    deploy(team, actions, actions.run(workflow(), establish(team)))
    review = actions.run(workflow(), team.propose(help_desk.harmful()))
    link = re.search(rf"{github.site_url}[^)#]+", github.comments_on(1)[0])[0]
    early = requests.get(link, timeout=10)
    assert early.status_code == 404 and "summary" in early.text
    deploy(team, actions, review)
    assert requests.get(link, timeout=10).status_code == 200


def test_a_workflow_with_deploy_pages_still_deploys_once_for_each_commit(github, team, actions):
    github.enable_pages()
    actions.run(workflow(), establish(team))
    text = workflow("rbot-site").partition("      - id: pages")[0]
    text = text.replace("outputs.deployment }}", "outputs.deploy }}")
    text += "      - uses: actions/deploy-pages@v5\n"
    for _ in range(2):
        site = actions.run(text, team.on_main("workflow_dispatch"))
        assert site.results == {"build": "success", "deploy": "success"}, site.log
    assert "index.html" in github.site and len(github.deployments) == 1


def test_one_issue_is_open_while_a_finding_stands(github, team, actions):
    stale = {"id": "old", "text": "fax desk", "labels": [{"doc": "billing.md", "quote": "By fax."}]}
    queries = help_desk.project()["queries.jsonl"]
    establish(team, files={"queries.jsonl": f"{queries}{json.dumps(stale)}\n"})
    weekly = workflow("rbot-schedule", lock="off").replace("history: true", "advice-issue: true")
    weekly = weekly.replace("contents: write", "issues: write\n      contents: write")
    run = actions.run(weekly, team.on_main("schedule"))
    assert "Repair the labels" in run.job("measure").summary, run.log
    (issue,) = github.issues.values()
    assert issue["state"] == "open" and "rbot labels fix" in issue["body"]
    assert "forge:typos" in issue["body"]
    muted = help_desk.config(more='[advisor]\nmute = ["forge:typos"]\n')
    team.push({"queries.jsonl": queries, "rbot.toml": muted})
    actions.run(weekly, team.on_main("schedule"))
    assert [each["state"] for each in github.issues.values()] == ["closed"]


def test_the_site_workflow_leaves_another_site_standing(github, team, actions):
    team.push({"README.md": ""})
    github.enable_pages()
    github.deploy({"index.html": b"the team's docs"})
    run = actions.run(workflow("rbot-site"), team.on_main("workflow_dispatch"))
    assert run.results == {"build": "failure"} and list(github.site) == ["index.html"]
