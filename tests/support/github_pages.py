"""Pages deployments of the stand-in GitHub, with the two habits that users report of the real one.

A deployment's name must be a commit of the repository. One whose name has been deployed before
succeeds, and the old site stays.
"""

from support.github_api import Refusal, route

IDENTITY = "the-jobs-identity"


def deploy(github, name, site):
    if name not in (each.get("name") for each in github.deployments):
        files = [path for path in site.rglob("*") if path.is_file()]
        github.deploy({path.relative_to(site).as_posix(): path.read_bytes() for path in files})
        github.deployments[0]["name"] = name


@route("POST", "/pages/deployments", "pages")
def create_deployment(github, request):
    name = request.body["pages_build_version"]
    objects = github.git("cat-file", "--batch-all-objects", "--batch-check")
    if github.pages is None or f"{name} commit" not in objects:
        raise Refusal(404, "Not Found")
    if request.body["oidc_token"] != IDENTITY:
        raise Refusal(400, "The OIDC token is not valid.")
    deploy(github, name, github.sites[request.body["artifact_id"]])
    return {"id": name, "page_url": github.site_url}


@route("GET", "/pages/deployments/{pages_deployment_id}", "pages")
def get_deployment(github, request):
    if request.path["pages_deployment_id"] not in (d.get("name") for d in github.deployments):
        raise Refusal(404, "Not Found")
    return {"status": github.pages_statuses.pop(0) if github.pages_statuses else "succeed"}
