"""The REST API of checks, statuses, Actions and branch rules."""

import base64
from typing import Any

from tests.rig.github import shapes
from tests.rig.github.checks import ACTIONS, BILLING, LOST_RUNNER, SKIPPED, JobRun, Reporter, Suite, ci_of
from tests.rig.github.repo import Repo
from tests.rig.github.routing import route
from tests.rig.github.web import ApiError, Request, Response, timestamp

Json = dict[str, Any]
REPO = "/repos/{owner}/{repo}"
_NOTES = {
    BILLING: "The job was not started because recent account payments have failed or your spending limit needs to be "
    "increased.",
    LOST_RUNNER: "The hosted runner lost communication with the server.",
}


def require_checks_permission(request: Request) -> None:
    if request.token.kind == "fine_grained":
        raise ApiError(403, "Resource not accessible by personal access token")


def app_slug(suite: Suite) -> str:
    return ACTIONS if suite.reporter.kind == "workflow" else suite.reporter.name


def job_url(run: JobRun) -> str:
    return f"{_run_url(run.suite)}/job/{run.id}"


def statuses(repo: Repo, commit: str) -> list[JobRun]:
    return list({run.name: run for suite in ci_of(repo).shown(commit, "status") for run in suite.shown_runs}.values())


def status_state(run: JobRun) -> str:
    return {None: "pending", "success": "success", "failure": "failure"}.get(run.conclusion, "error")


@route("GET", REPO + "/commits/{ref}/check-suites")
def check_suites(request: Request) -> Response:
    require_checks_permission(request)
    return request.page(_suites_on_commit(request), _suite, "check_suites")


@route("GET", REPO + "/commits/{ref}/check-runs")
def check_runs(request: Request) -> Response:
    require_checks_permission(request)
    runs = [run for suite in _suites_on_commit(request) for run in suite.shown_runs]
    return request.page(runs, _check_run, "check_runs")


@route("GET", REPO + "/check-runs/{check_run_id}")
def check_run(request: Request) -> Json:
    require_checks_permission(request)
    return _check_run(_job_run(request.repo, request.params["check_run_id"]))


@route("GET", REPO + "/check-runs/{check_run_id}/annotations")
def annotations(request: Request) -> Response:
    require_checks_permission(request)
    note = _NOTES.get(_job_run(request.repo, request.params["check_run_id"]).result)
    shown = {"path": ".github", "start_line": 1, "annotation_level": "failure", "message": note}
    return request.page([shown] if note else [])


@route("GET", REPO + "/commits/{ref}/status")
def combined_status(request: Request) -> Response:
    runs = statuses(request.repo, commit := _commit(request))
    states = {status_state(run) for run in runs}
    response = request.page(runs, _status, "statuses")
    state = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
    response.body |= {"state": state, "sha": commit}
    return response


@route("GET", REPO + "/commits/{ref}")
def commit(request: Request) -> Json:
    return {"sha": _commit(request)}


@route("GET", REPO + "/commits/{commit_sha}/pulls")
def pulls_with_commit(request: Request) -> Response:
    repo, sha = request.repo, request.params["commit_sha"]
    holding = [pull for pull in repo.pulls if pull.is_open and sha in repo.git("rev-list", pull.head).split()]
    return request.page(holding, shapes.listed_pull)


@route("GET", REPO + "/commits/{commit_sha}/branches-where-head")
def branches_where_head(request: Request) -> list[Json]:
    repo, sha = request.repo, request.params["commit_sha"]
    refs = [ref for ref, tip in repo.refs.items() if tip == sha and ref.startswith("refs/heads/")]
    head = {"commit": {"sha": sha, "url": repo.url}, "protected": False}
    return [head | {"name": ref.removeprefix("refs/heads/")} for ref in refs]


@route("GET", REPO + "/contents/{path}")
def contents(request: Request) -> Json:
    repo, path = request.repo, request.params["path"]
    if path not in repo.files(ref := request.query.get("ref", repo.default_branch)):
        raise ApiError(404, "Not Found")
    content = repo.read(ref, path).encode()
    links = dict.fromkeys(("git_url", "html_url", "download_url"))
    entry = {"name": path, "path": path, "sha": "", "size": len(content), "url": repo.url, **links}
    shown = {"type": "file", "encoding": "base64", "content": base64.encodebytes(content).decode()}
    return entry | shown | {"_links": {"git": None, "html": None, "self": repo.url}}


@route("GET", REPO + "/actions/workflows")
def workflows(request: Request) -> Response:
    ci = ci_of(request.repo)
    ran = [suite.reporter for suite in ci.shown(None, "workflow")]
    found = [r for r in ci.reporters if r.kind == "workflow" and (r in ran or not r.is_new)]
    return request.page(found, _workflow, "workflows")


@route("GET", REPO + "/actions/runs")
def workflow_runs(request: Request) -> Response:
    suites = ci_of(request.repo).shown(request.query.get("head_sha"), "workflow")
    return request.page(suites[::-1], _workflow_run, "workflow_runs")


@route("GET", REPO + "/actions/runs/{run_id}")
def workflow_run(request: Request) -> Json:
    return _workflow_run(_suite_of_run(request))


@route("GET", REPO + "/actions/runs/{run_id}/jobs")
def jobs(request: Request) -> Response:
    suite = _suite_of_run(request)
    return request.page([run for run in suite.shown_runs if not suite.jobs[run.name].is_posted], _job, "jobs")


@route("POST", REPO + "/actions/runs/{run_id}/rerun-failed-jobs")
def rerun_failed_jobs(request: Request) -> Response:
    request.repo.require_write(request.user)
    suite = _suite_of_run(request)
    if suite.conclusion not in ("failure", "cancelled"):
        raise ApiError(403, "This workflow run cannot be retried")
    ci_of(request.repo).reruns += 1
    suite.begin_attempt(suite.now + suite.reporter.after)
    return Response(201, {})


@route("GET", REPO + "/actions/jobs/{job_id}/logs")
def job_log_link(request: Request) -> Response:
    run = _job_run(request.repo, request.params["job_id"])
    if run.result in _NOTES:
        raise ApiError(404, "Not Found")
    return Response(302, headers={"Location": f"{request.github.url}/job-logs/{request.repo.slug}/{run.id}"})


@route("GET", "/job-logs/{owner}/{repo}/{job_id}", is_api=False)
def job_log(request: Request) -> Response:
    repo = request.github.repos["{owner}/{repo}".format(**request.params).lower()]
    run = _job_run(repo, request.params["job_id"])
    failure = f"{run.result}\n##[error]Process completed with exit code 1.\n" if isinstance(run.result, str) else ""
    stamp = timestamp(run.starts).replace("Z", ".0000000Z ")
    text = f"##[group]Run {run.name}\n##[endgroup]\n{failure}Cleaning up orphan processes"
    log = "\ufeff" + stamp + text.replace("\n", f"\n{stamp}") + "\n"
    return Response(200, log.encode(), {"Content-Type": "text/plain"})


@route("GET", REPO + "/branches/{branch}")
def branch(request: Request) -> Json:
    name, required = request.params["branch"], ci_of(request.repo).required
    if not (tip := request.repo.tip(name)):
        raise ApiError(404, "Branch not found")
    checks = {"contexts": required, "checks": [{"context": context, "app_id": None} for context in required]}
    protection = {"enabled": bool(required), "required_status_checks": checks}
    return {"name": name, "commit": {"sha": tip}, "protected": bool(required), "protection": protection}


@route("GET", REPO + "/rules/branches/{branch}")
def branch_rules(request: Request) -> Response:
    checks = [{"context": context} for context in ci_of(request.repo).required_by_ruleset]
    parameters = {"required_status_checks": checks, "strict_required_status_checks_policy": False}
    return request.page([{"type": "required_status_checks", "parameters": parameters}] if checks else [])


def _commit(request: Request) -> str:
    ref, repo = request.params["ref"], request.repo
    if ref in repo.refs.values():
        return ref
    found = repo.git("cat-file", "--batch-check", input=ref.encode()).split()
    if found[1] != "commit":
        raise ApiError(422, f"No commit found for SHA: {ref}")
    return found[0]


def _suites_on_commit(request: Request) -> list[Suite]:
    return ci_of(request.repo).shown(_commit(request), "workflow", "app")


def _only(found: list[Any]) -> Any:
    if not found:
        raise ApiError(404, "Not Found")
    return found[0]


def _suite_of_run(request: Request) -> Suite:
    return _only([s for s in ci_of(request.repo).shown(None, "workflow") if str(s.id) == request.params["run_id"]])


def _job_run(repo: Repo, id: str) -> JobRun:
    return _only([run for suite in ci_of(repo).suites for run in suite.all_runs if str(run.id) == id])


def _run_url(suite: Suite) -> str:
    return f"{suite.reporter.ci.repo.url}/actions/runs/{suite.id}"


def _progress(thing: Suite | JobRun) -> Json:
    commit = thing.commit if isinstance(thing, Suite) else thing.suite.commit
    return {"id": thing.id, "head_sha": commit, "status": thing.status, "conclusion": thing.conclusion}


def _times(suite: Suite) -> Json:
    return {"created_at": timestamp(suite.created), "updated_at": timestamp(suite.updated)}


def _suite(suite: Suite) -> Json:
    app = {"slug": app_slug(suite), "name": app_slug(suite)}
    return _progress(suite) | _times(suite) | {"app": app, "latest_check_runs_count": len(suite.shown_runs)}


def _check_run(run: JobRun) -> Json:
    is_told = run.conclusion and isinstance(run.result, str) and run.suite.reporter.kind == "app"
    output = {"title": None, "summary": run.result if is_told else None, "text": None}
    suite = {"id": run.suite.id}
    return _progress(run) | {"name": run.name, "html_url": job_url(run), "check_suite": suite, "output": output}


def _status(run: JobRun) -> Json:
    description = run.result if run.conclusion and isinstance(run.result, str) else None
    shown = {"id": run.id, "context": run.name, "state": status_state(run), "description": description}
    return shown | _times(run.suite) | {"target_url": f"https://ci.example.com/{run.id}"}


def _workflow(reporter: Reporter) -> Json:
    state = "disabled_manually" if reporter.is_disabled else "active"
    return {"id": reporter.id, "name": reporter.name, "path": reporter.path, "state": state}


def _workflow_run(suite: Suite) -> Json:
    workflow = {"name": suite.reporter.name, "path": suite.reporter.path, "workflow_id": suite.reporter.id}
    started = timestamp(min(suite.started, suite.now) if suite.attempt > 1 else suite.created)
    attempt = {"event": suite.event, "run_attempt": max(1, suite.attempt), "run_started_at": started}
    links = {"check_suite_id": suite.id, "html_url": _run_url(suite), "head_branch": suite.branch}
    return _progress(suite) | _times(suite) | workflow | attempt | links


def _job(run: JobRun) -> Json:
    began = run.result not in (BILLING, SKIPPED)
    conclusion = None if run.result is LOST_RUNNER else run.conclusion
    step = {"name": f"Run {run.name}", "number": 1, "conclusion": conclusion}
    step["status"] = "completed" if conclusion else "in_progress"
    runner = {"steps": [step], "runner_id": 1} if began else {"steps": [], "runner_id": 0}
    return _progress(run) | runner | {"name": run.name, "run_id": run.suite.id, "html_url": job_url(run)}
