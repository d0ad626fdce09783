"""Reads a commit's check suites, Actions runs and statuses, which lag each other, and fits them together."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from typing import Any

from undraft.forges.github.ci.checks import (
    ACTIONS,
    app_of,
    app_suite,
    check_from_job,
    check_from_run,
    check_from_status,
    failed_step,
    run_state,
    state_of,
    unless_a_check_failed,
)
from undraft.forges.github.client import Client
from undraft.forges.github.faults import GitHubRefusedError, is_not_offered
from undraft.forges.github.memo import Memo
from undraft.forges.github.replies import Json, seconds
from undraft.rules.ci.look import Check, Source, State, Suite
from undraft.rules.ci.outcome import name_some
from undraft.rules.errors import RefusedError

COUNTED_EVENTS = frozenset(
    {"push", "pull_request", "pull_request_review", "pull_request_target", "deployment", "deployment_status"}
    # GitHub documents those for a pull request. These test a queued merge, and run code scanning's default setup.
    | {"merge_group", "dynamic"}
)
"""Runs for other events, such as `schedule`, merely land on a branch's newest commit, and are not in its status."""
_MOST_ANNOTATIONS_READ = 20
_BLIND_TO_CHECKS = (
    "This token cannot read checks (no fine-grained token can), so only Actions runs and commit statuses were seen, "
    "and no checks of other apps"
)


async def where_readable(read: Awaitable[list[Any]]) -> list[Any]:
    """For what some tokens, plans and versions of GitHub do not offer."""
    try:
        return await read
    except RefusedError as refusal:
        if is_not_offered(refusal):
            return []
        raise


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
        standalone = [self._timed(Suite.of(check_from_status(status)), status) for status in statuses]
        if suites is None:
            counted, notes = _sift(await self._runs(commit), required)
            return [*await asyncio.gather(*map(self.read_run, counted)), *standalone], (_BLIND_TO_CHECKS, *notes)
        # Read after the suites, so that a suite that has ended is never seen without its last check.
        run_of, checks_of = await asyncio.gather(self._runs_by_suite(commit, suites), self._checks(commit, suites))
        listed = {suite["id"]: suite for suite in suites}
        counted, notes = _sift(list(run_of.values()), required)
        ids = [run["check_suite_id"] for run in counted]
        runs = await asyncio.gather(*(self._run(run_of[id], listed.get(id), checks_of[id]) for id in ids))
        others = [self._timed(app_suite(it, checks_of[id]), it) for id, it in listed.items() if id not in run_of]
        return [*runs, *others, *standalone], notes

    async def read_run(self, run: Json) -> Suite:
        return await self._as_suite(run, run_state(run), await self._jobs(run))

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
        ours = {suite["id"]: suite for suite in suites if app_of(suite) == ACTIONS}
        if not ours:
            return {}
        key = ("runs", *((id, suite["status"], suite["conclusion"], suite["updated_at"]) for id, suite in ours.items()))
        runs = await self._memo.get(key, lambda: where_readable(self._runs(commit)))
        run_of = {run["check_suite_id"]: run for run in runs}
        in_step = run_of.keys() == ours.keys() and all(state_of(run_of[id]) == state_of(ours[id]) for id in ours)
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
                checks[suite].append(check_from_run(run))
        return checks

    async def _run(self, run: Json, suite: Json | None, checks: list[Check]) -> Suite:
        state = run_state(run)
        if state != "needs_approval" and (suite is None or (state_of(suite) == "running") != (state == "running")):
            state = "running"
        elif suite and state in ("passed", "skipped") and state_of(suite) == "failed":
            state = "failed"
        if state in ("failed", "cancelled") or any(check.is_bad for check in checks):
            # Only its jobs say why a check failed, and can be run again. Other checks were posted by a step.
            jobs = await self._jobs(run, checks)
            posted = [check for check in checks if check.name not in {job.name for job in jobs}]
            checks = [*jobs, *posted]
            state = unless_a_check_failed(state, posted) if jobs else state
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
        unexplained = [job for job in jobs if state_of(job) in ("failed", "cancelled") and not failed_step(job)]
        suspects = sorted(unexplained, key=lambda job: state_of(job) != "failed")[:_MOST_ANNOTATIONS_READ]
        said = dict(zip((job["id"] for job in suspects), await asyncio.gather(*map(self._said, suspects)), strict=True))
        return [check_from_job(job, said.get(job["id"], "")) for job in jobs]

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
            others.append(f"{run.get('name') or run['path']} ({run['event']}, {state_of(run)})")
    names = name_some(list(dict.fromkeys(others)))
    return counted, (f"Not counted, as GitHub leaves them out of a commit's status: {names}",) if others else ()
