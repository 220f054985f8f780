import pytest

from rbot.config.action import ActionInputs
from rbot.github.client import connect
from rbot.github.deployment import deploy
from rbot.github.event import read_event
from rbot.github.pages import obstacle_to_site, page_url
from rbot.github.retries import Retries
from rbot_retrieval.system.errors import RbotError

OURS = {"rbot-site.json": b'{"schema": 1}', "index.html": b"rbot"}


@pytest.fixture
def client(github):
    return connect(github.api_url, "acme/search", github.token())


def test_pages_that_is_off_is_explained(client):
    assert "Settings → Pages" in obstacle_to_site(client, ActionInputs())


def test_an_unused_site_and_rbots_own_may_be_deployed_to(github, client):
    github.enable_pages()
    github.deployments.append({"id": 1, "state": "failure"})
    assert obstacle_to_site(client, ActionInputs()) is None
    github.deploy(OURS)
    assert obstacle_to_site(client, ActionInputs()) is None


@pytest.mark.parametrize(
    "site",
    [{"index.html": b"docs"}, {"charts/index.yaml": b""}, {"rbot-site.json": b"<html>"}],
    ids=["front page", "no front page", "catch-all"],
)
def test_another_site_is_never_replaced(github, client, site):
    github.enable_pages()
    github.deploy(site)
    with pytest.raises(RbotError, match="site-folder"):
        obstacle_to_site(client, ActionInputs())
    assert obstacle_to_site(client, ActionInputs(site_folder="_site/rbot")) is None


def test_a_site_that_is_built_from_a_branch_is_never_replaced(github, client):
    github.enable_pages(build_type="legacy")
    with pytest.raises(RbotError, match="left alone"):
        obstacle_to_site(client, ActionInputs())


@pytest.mark.parametrize("folder", [None, "_site/rbot"])
def test_a_private_repository_gets_no_public_site_unless_it_opts_in(github, client, folder):
    github.private = True
    github.enable_pages()
    with pytest.raises(RbotError, match="public-site"):
        obstacle_to_site(client, ActionInputs(site_folder=folder, replace_site=True))
    assert obstacle_to_site(client, ActionInputs(site_folder=folder, public_site=True)) is None


def test_a_private_site_cannot_be_read_so_it_needs_the_teams_word(github, client):
    github.private = True
    github.enable_pages(public=False)
    github.deploy(OURS)
    with pytest.raises(RbotError, match="replace-site"):
        obstacle_to_site(client, ActionInputs())
    assert obstacle_to_site(client, ActionInputs(replace_site=True)) is None
    assert page_url(client, None, "page.html") is None
    assert page_url(client, github.site_url, "page.html") == f"{github.site_url}page.html"


def test_in_a_subfolder_only_a_page_that_is_there_is_linked(github, client):
    github.enable_pages()
    github.deploy({"rbot/rbot-site.json": b'{"schema": 1}', "rbot/old.html": b""})
    top = f"{github.site_url}rbot"
    assert page_url(client, top, "old.html") == f"{top}/old.html"
    assert page_url(client, top, "new.html") is None


@pytest.fixture
def deploying(github, team, tmp_path):
    """Deploy a one-page site under a commit's name, from a workflow whose own never changes."""
    github.enable_pages()
    environ = team.environment(team.push({"a.md": ""})) | {
        "ACTIONS_ID_TOKEN_REQUEST_URL": f"{github.url}/identity",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "to-ask-with",
    }

    def run(commit, page=b"", **changed):
        number = github.next_id()
        github.sites[number] = tmp_path / str(number)
        github.sites[number].mkdir()
        (github.sites[number] / "index.html").write_bytes(page)
        event, retries = read_event(environ), Retries(lambda seconds: None)
        return deploy(f"{commit}:{number}", event, environ | changed, retries)

    return run


def test_each_commit_of_the_data_branch_replaces_the_site(github, team, deploying):
    for page in (b"first", b"second"):
        github.pages_statuses = ["syncing_files", "deployment_attempt_error"]
        assert deploying(team.push({}, "data").sha, page) == github.site_url
        assert github.site == {"index.html": page} and github.pages_statuses == []


def test_a_deployment_that_fails_says_why(github, deploying):
    commit = github.git("rev-parse", "main")
    with pytest.raises(RbotError, match="`mode: site`"):
        deploying("")
    with pytest.raises(RbotError, match="id-token: write"):
        deploying(commit, ACTIONS_ID_TOKEN_REQUEST_URL="")
    with pytest.raises(RbotError, match="pages: write"):
        deploying(commit, GITHUB_TOKEN=github.token({"pages": "read"}))
    for statuses in (["deployment_content_failed"], ["updating_pages"] * 120):
        github.pages_statuses = list(statuses)
        with pytest.raises(RbotError, match=statuses[0]):
            deploying(commit)
