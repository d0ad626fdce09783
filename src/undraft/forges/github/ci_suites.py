"""Reads a commit's check suites, Actions runs and statuses into suites of our own."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from datetime import datetime
from typing import Any

from undraft.forges.github.ci_memo import Memo
from undraft.forges.github.client import Client
from undraft.forges.github.faults import GitHubRefusedError
from undraft.rules.ci.look import Check, Source, State, Suite
from undraft.rules.ci.outcome import name_some
from undraft.rules.errors import RefusedError

Json = dict[str, Any]
ACTIONS = "github-actions"
COUNTED_EVENTS = frozenset(
    {"push", "pull_request", "pull_request_review", "pull_request_target", "deployment", "deployment_status"}
    # GitHub documents those for a pull request. These test a queued merge, and run code scanning's default setup.
    | {"merge_group", "dynamic"}
)
"""Runs for other events, such as `schedule`, merely land on a branch's newest commit, and are not in its status."""
_CONCLUSIONS: dict[str, State] = {
    "success": "passed",
    "neutral": "passed",
    "skipped": "skipped",
    "cancelled": "cancelled",
}
_STATUS_STATES: dict[str, State] = {"success": "passed", "pending": "running"}
_BILLING_SIGNS = ("account payments have failed", "spending limit", "billing issue", "actions budget")
_LOST_RUNNER_SIGNS = ("lost communication with the server", "received a shutdown signal", "not acquired by runner")
_MOST_ANNOTATIONS_READ = 20
_BLIND_TO_CHECKS = (
    "This token cannot read checks (no fine-grained token can), so only Actions runs and commit statuses were seen, "
    "and no checks of other apps"
)


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


async def where_readable(read: Awaitable[list[Any]]) -> list[Any]:
    """For what some tokens, plans and versions of GitHub do not offer."""
    try:
        return await read
    except RefusedError:
        return []


class SuiteReader:
    def __init__(self, client: Client, root: str) -> None:
        self._client = client
        self._root = root
        self._memo = Memo(client.clock, 600)
        self._refused_token: str | None = None

    async def read(self, commit: str, required: Sequence[str]) -> tuple[list[Suite], tuple[str, ...]]:
        """The suites, and notes on what was left out or unseen. A `required` workflow counts for any event."""
        suites, statuses = await asyncio.gather(
            self._check_suites(commit), self._client.pages(f"{self._root}/commits/{commit}/status", "statuses")
        )
        standalone = [self._timed(Suite.of(_status(status)), status) for status in statuses]
        if suites is None:
            counted, notes = _sift(await self._runs(commit), required)
            return [*await asyncio.gather(*map(self.read_run, counted)), *standalone], (_BLIND_TO_CHECKS, *notes)
        # Read after the suites, so that a suite that has ended is never seen without its last check.
        run_of, checks_of = await asyncio.gather(self._runs_by_suite(commit, suites), self._checks(commit, suites))
        listed = {suite["id"]: suite for suite in suites}
        counted, notes = _sift(list(run_of.values()), required)
        ids = [run["check_suite_id"] for run in counted]
        runs = await asyncio.gather(*(self._run(run_of[id], listed.get(id), checks_of[id]) for id in ids))
        others = [self._timed(_app_suite(it, checks_of[id]), it) for id, it in listed.items() if id not in run_of]
        return [*runs, *others, *standalone], notes

    async def read_run(self, run: Json) -> Suite:
        return await self._as_suite(run, _run_state(run), await self._jobs(run))

    async def annotations(self, check_run: int | str) -> list[Json]:
        return await where_readable(self._client.pages(f"{self._root}/check-runs/{check_run}/annotations"))

    async def _check_suites(self, commit: str) -> list[Json] | None:
        """None when the token may not read checks. That is remembered, as each refusal costs rate limit."""
        if self._refused_token != (token := await self._client.token()):
            try:
                return await self._client.pages(f"{self._root}/commits/{commit}/check-suites", "check_suites")
            except GitHubRefusedError as error:
                # Other refusals, as from an IP allow list while a VPN is down, say nothing about the token.
                if error.status != 403 or "not accessible" not in str(error):
                    raise
                self._refused_token = token
        return None

    async def _runs(self, commit: str) -> list[Json]:
        return await self._client.pages(f"{self._root}/actions/runs", "workflow_runs", head_sha=commit)

    async def _runs_by_suite(self, commit: str, suites: list[Json]) -> dict[int, Json]:
        """Only a run says which workflow and event a suite is for. Runs are read again when their suites change."""
        ours = {suite["id"]: suite for suite in suites if _slug(suite) == ACTIONS}
        if not ours:
            return {}
        key = ("runs", *((id, suite["status"], suite["conclusion"], suite["updated_at"]) for id, suite in ours.items()))
        runs = await self._memo.get(key, lambda: where_readable(self._runs(commit)))
        run_of = {run["check_suite_id"]: run for run in runs}
        in_step = run_of.keys() == ours.keys() and all(_state(run_of[id]) == _state(ours[id]) for id in ours)
        # The list of runs can lag. One that stays empty is hidden from this token.
        is_young = any(self._client.server_now() - seconds(suite["created_at"]) < 60 for suite in ours.values())
        if not in_step and (runs or is_young):
            self._memo.forget(key)
        return run_of

    async def _checks(self, commit: str, suites: list[Json]) -> dict[int, list[Check]]:
        checks: dict[int, list[Check]] = defaultdict(list)
        if any(suite["latest_check_runs_count"] or suite["status"] != "queued" for suite in suites):
            found = await self._client.pages(f"{self._root}/commits/{commit}/check-runs", "check_runs")
            newest = {(run["check_suite"]["id"], run["name"]): run for run in sorted(found, key=lambda run: run["id"])}
            for (suite, _), run in newest.items():
                checks[suite].append(_check_run(run))
        return checks

    async def _run(self, run: Json, suite: Json | None, checks: list[Check]) -> Suite:
        state = _run_state(run)
        if state != "needs_approval" and (suite is None or (_state(suite) == "running") != (state == "running")):
            state = "running"
        elif suite and state in ("passed", "skipped") and _state(suite) == "failed":
            state = "failed"
        if state in ("failed", "cancelled") or any(check.is_bad for check in checks):
            # Only its jobs say why a check failed, and can be run again. Other checks were posted by a step.
            jobs = await self._jobs(run, checks)
            posted = [check for check in checks if check.name not in {job.name for job in jobs}]
            checks = [*jobs, *posted]
            state = _unless_a_check_failed(state, posted) if jobs else state
        return await self._as_suite(run, state, checks)

    async def _as_suite(self, run: Json, state: State, checks: list[Check]) -> Suite:
        if run["status"] == "waiting":
            # An environment holds the run, either for a timer or for a person.
            path = f"{self._root}/actions/runs/{run['id']}/pending_deployments"
            if any(deployment["reviewers"] for deployment in await where_readable(self._client.get(path))):
                state = "needs_approval"
        path = run["path"].partition("@")[0]
        suite = Suite(
            source=Source(kind="workflow", name=path),
            name=run.get("name") or path,
            state=state,
            checks=tuple(checks),
            url=run["html_url"],
            event=run["event"],
            branch=run.get("head_branch") or "",
            order=(seconds(run.get("run_started_at") or run["created_at"]), run["id"]),
        )
        return self._timed(suite, run)

    def _timed(self, suite: Suite, shown: Json) -> Suite:
        now = self._client.server_now()
        age, quiet_for = (now - seconds(shown[key]) if shown[key] else 0 for key in ("created_at", "updated_at"))
        return suite.model_copy(update={"age": age, "quiet_for": quiet_for})

    async def _jobs(self, run: Json, seen: list[Check] | None = None) -> list[Check]:
        """Read again only while the run is going, or when the checks `seen` on it change."""
        key = ("jobs", run["id"], run.get("run_attempt"), run["status"], run["updated_at"], *(seen or ()))
        path = f"{self._root}/actions/runs/{run['id']}/jobs"
        jobs = await self._memo.get(key, lambda: self._client.pages(path, "jobs"))
        if run["status"] != "completed" or any(job["status"] != "completed" for job in jobs):
            self._memo.forget(key)
        # A step that failed by itself needs no explaining.
        unexplained = [job for job in jobs if _state(job) in ("failed", "cancelled") and not _failed_step(job)]
        suspects = sorted(unexplained, key=lambda job: _state(job) != "failed")[:_MOST_ANNOTATIONS_READ]
        said = dict(zip((job["id"] for job in suspects), await asyncio.gather(*map(self._said, suspects)), strict=True))
        return [_job(job, said.get(job["id"], "")) for job in jobs]

    async def _said(self, job: Json) -> str:
        annotations = await self._memo.get(("annotations", job["id"]), lambda: self.annotations(job["id"]))
        return "\n".join(annotation["message"] or "" for annotation in annotations)


def _sift(runs: list[Json], required: Sequence[str]) -> tuple[list[Json], tuple[str, ...]]:
    """The runs that count, and a note on the others."""
    counted, others = [], []
    for run in runs:
        if run["event"] in COUNTED_EVENTS or run.get("name") in required:
            counted.append(run)
        else:
            others.append(f"{run.get('name') or run['path']} ({run['event']}, {_state(run)})")
    names = name_some(list(dict.fromkeys(others)))
    return counted, (f"Not counted, as GitHub leaves them out of a commit's status: {names}",) if others else ()


def _state(thing: Json) -> State:
    """Of a suite, a run, a check run or a job. A conclusion that we do not know is no pass."""
    if thing["status"] != "completed" or thing["conclusion"] is None:
        return "running"
    return _CONCLUSIONS.get(thing["conclusion"], "failed")


def _run_state(run: Json) -> State:
    return "needs_approval" if "action_required" in (run["status"], run["conclusion"]) else _state(run)


def _slug(suite: Json) -> str:
    return str((suite["app"] or {}).get("slug", ""))


def _app_suite(suite: Json, checks: list[Check]) -> Suite:
    is_actions = _slug(suite) == ACTIONS
    is_empty = not checks and not suite["latest_check_runs_count"]
    return Suite(
        source=Source(kind="app", name=_slug(suite)),
        name=(suite["app"] or {}).get("name") or "an app",
        state=_run_state(suite) if is_actions else _unless_a_check_failed(_state(suite), checks),
        checks=tuple(checks),
        is_idle=is_empty and suite["status"] in ("queued", "requested") and not is_actions,
    )


def _unless_a_check_failed(state: State, checks: list[Check]) -> State:
    """Only a job can be allowed to fail. Another check counts, whether or not its suite's conclusion shows it."""
    return "failed" if state in ("passed", "skipped") and any(check.state == "failed" for check in checks) else state


def _check_run(run: Json) -> Check:
    title = run["output"]["title"] or ""
    return Check(
        name=run["name"],
        state=_unless_left_for_draft(_state(run), title),
        url=run["html_url"] or run["details_url"] or "",
        id=f"check:{run['id']}",
        summary=title,
    )


def _status(status: Json) -> Check:
    description = status["description"] or ""
    return Check(
        name=status["context"],
        state=_unless_left_for_draft(_STATUS_STATES.get(status["state"], "failed"), description),
        url=status["target_url"] or "",
        id=f"status:{status['id']}",
        summary=description,
    )


def _unless_left_for_draft(state: State, words: str) -> State:
    """A status cannot be skipped, so services pass it and say that they left the draft alone."""
    return "skipped" if state == "passed" and "draft" in words.lower() else state


def _failed_step(job: Json) -> str:
    return next((step["name"] for step in job.get("steps") or () if step["conclusion"] == "failure"), "")


def _job(job: Json, said: str) -> Check:
    step = _failed_step(job)
    check = Check(
        name=job["name"],
        state=_state(job),
        url=job["html_url"] or "",
        id=f"job:{job['run_id']}:{job['id']}",
        can_rerun=True,
        summary=f"Failed in the step: {step}" if step else said,
    )
    if any(sign in said.lower() for sign in _LOST_RUNNER_SIGNS):
        return check.model_copy(update={"state": "failed", "trouble": "lost_runner"})
    # Where the token cannot read the note, a failure with no runner and no step is the only sign.
    never_began = check.state == "failed" and not said and not job.get("steps") and not job["runner_id"]
    if never_began or any(sign in said.lower() for sign in _BILLING_SIGNS):
        return check.model_copy(update={"trouble": "billing"})
    return check
