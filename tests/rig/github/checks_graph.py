"""The GraphQL fields of checks, statuses and workflow files, for us and for `gh pr checks`."""

from collections import Counter
from typing import Any

from tests.rig.github import resolvers
from tests.rig.github.checks import JobRun, Suite, ci_of
from tests.rig.github.checks_rest import app_slug, job_url, require_checks_permission, status_state, statuses
from tests.rig.github.graph import resolver
from tests.rig.github.repo import Repo
from tests.rig.github.resolvers import Commit
from tests.rig.github.web import Request

Json = dict[str, Any]


@resolver("Repository.object")
def object_or_workflows(repo: Repo, request: Request, oid: str = "", expression: str = "") -> Any:
    if not expression.endswith(":.github/workflows"):
        return resolvers.git_object(repo, request, oid, expression)
    entries = [
        {"name": reporter.path.rpartition("/")[2], "object": {"typename": "Blob", "text": reporter.text}}
        for reporter in ci_of(repo).reporters
        if reporter.kind == "workflow" and not (reporter.is_new and expression.startswith(f"{repo.default_branch}:"))
    ]
    return {"typename": "Tree", "entries": entries} if entries else None


@resolver("Commit.committedDate")
def committed_date(commit: Commit, request: Request) -> int:
    return int(commit.repo.git("log", "-1", "--format=%ct", commit.oid))


@resolver("Commit.history")
def history(commit: Commit, request: Request) -> list[Commit]:
    return [Commit(commit.repo, oid) for oid in commit.repo.git("rev-list", "--max-count=100", commit.oid).split()]


@resolver("Commit.status")
def status(commit: Commit, request: Request) -> Json | None:
    contexts = [_context(run) for run in statuses(commit.repo, commit.oid)]
    return {"contexts": contexts} if contexts else None


@resolver("Commit.checkSuites")
def check_suites(commit: Commit, request: Request) -> list[Json]:
    require_checks_permission(request)
    return [_suite(suite) for suite in ci_of(commit.repo).shown(commit.oid, "workflow", "app")]


@resolver("Commit.statusCheckRollup")
def rollup(commit: Commit, request: Request) -> Json | None:
    """It holds check runs and statuses only, so a suite with no run yet leaves no trace."""
    suites = ci_of(commit.repo).shown(commit.oid, "workflow", "app")
    contexts = [_check_run(run) for suite in suites for run in suite.shown_runs]
    states = Counter(run["conclusion"] or run["status"] for run in contexts)
    counts = [{"state": state, "count": count} for state, count in states.items()]
    contexts += [_context(run) for run in statuses(commit.repo, commit.oid)]
    return {"contexts": {"nodes": contexts, "checkRunCountsByState": counts}} if contexts else None


def _suite(suite: Suite) -> Json:
    run = {"event": suite.event, "workflow": {"databaseId": suite.reporter.id, "name": suite.reporter.name}}
    return {
        "id": f"CS_{suite.id}",
        "status": suite.status.upper(),
        "conclusion": suite.conclusion and suite.conclusion.upper(),
        "updatedAt": suite.updated,
        "app": {"slug": app_slug(suite)},
        "workflowRun": run if suite.reporter.kind == "workflow" else None,
    }


def _check_run(run: JobRun) -> Json:
    return {
        "typename": "CheckRun",
        "name": run.name,
        "status": run.status.upper(),
        "conclusion": run.conclusion and run.conclusion.upper(),
        "startedAt": run.starts,
        "completedAt": run.ends if run.conclusion else None,
        "detailsUrl": job_url(run),
        "isRequired": _is_required(run),
        "checkSuite": _suite(run.suite),
    }


def _context(run: JobRun) -> Json:
    return {
        "typename": "StatusContext",
        "context": run.name,
        "state": status_state(run).upper(),
        "targetUrl": None,
        "createdAt": run.starts,
        "description": None,
        "isRequired": _is_required(run),
    }


def _is_required(run: JobRun) -> bool:
    ci = run.suite.reporter.ci
    return run.name in ci.required + ci.required_by_ruleset
