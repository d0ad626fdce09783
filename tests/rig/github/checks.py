"""CI on the test GitHub. Nothing runs in the background: what a request sees follows from `github.clock`.

    ci = ci_of(repo)
    ci.workflow(test=lambda files, attempt: PASS if "fixed" in files["app.py"] else "FAILED test_total")

That is a workflow on `pull_request`, run for each pushed head, with one instant job. Times are in seconds. A job's
result is PASS, the log of a failure (any string), NEVER, BILLING, LOST_RUNNER, CANCELLED or SKIPPED; or a function of
the commit's files and the attempt (from 1) that returns one. Wrap it in `Job` to say more:

    ci.workflow(lint=PASS, test=Job(result, takes=5, only_outside_draft=True))    # adds ready_for_review to its types
    ci.workflow("Docs", on="push", after=2, queued=600, build=PASS, deploy=Job(PASS, needs="build", gap=20))
    ci.workflow(test=lambda files, attempt: PASS if attempt > 1 else "FAILED")    # flaky; or else LOST_RUNNER
    ci.workflow(test=BILLING)                        # refused before its first step
    ci.workflow(test=PASS, needs_approval=True)      # later: ci.suites[-1].approve()
    ci.workflow(test=PASS).is_silent = True          # its file stays, but nothing starts it any more

The workflow's file shows in the API on every commit, but is not in git. Others that report on each push:

    ci.app("dormant-app"); ci.app("coverage", report=Job(PASS, takes=3), after=10); ci.status("jenkins", PASS, takes=9)

Each of these returns a `Reporter`; `reporter.start(commit, ...)` plays it once more, as for a twin run. Also:

    ci.required += ["test"]; ci.required_by_ruleset += ["lint"]
    ci.add_history(3)                                # old pull requests on which the reporters so far all passed
    ci.suites, ci.reruns                             # what was started; how many re-runs were asked for
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, Literal

import yaml

from tests.rig.github.pulls import Pull
from tests.rig.github.repo import Repo

ACTIONS = "github-actions"
Ending = Enum("Ending", "PASS NEVER BILLING LOST_RUNNER CANCELLED SKIPPED")
PASS, NEVER, BILLING, LOST_RUNNER, CANCELLED, SKIPPED = Ending
Result = Ending | str
Script = Result | Callable[[Mapping[str, str], int], Result]
_CONCLUSIONS = {PASS: "success", CANCELLED: "cancelled", SKIPPED: "skipped"}


@dataclass(frozen=True)
class Job:
    result: Script = PASS
    takes: float = 0
    needs: str | None = None
    gap: float = 0
    """Seconds between the end of the job that it needs and its own first sign."""
    only_outside_draft: bool = False
    continue_on_error: bool = False
    is_posted: bool = False
    """A check that a step posts, such as a test report. It is no job, and does not fail the run."""


@dataclass
class JobRun:
    id: int
    name: str
    result: Result
    starts: float
    ends: float
    suite: Suite = field(repr=False)

    @property
    def conclusion(self) -> str | None:
        return _CONCLUSIONS.get(self.result, "failure") if self.ends <= self.suite.now else None

    @property
    def status(self) -> str:
        return "completed" if self.conclusion else "in_progress"


@dataclass(eq=False)
class Reporter:
    ci: Ci = field(repr=False)
    kind: Literal["workflow", "app", "status"]
    name: str
    jobs: dict[str, Job]
    on: tuple[str, ...] = ("push",)
    types: tuple[str, ...] = ("opened", "synchronize", "reopened")
    paths: tuple[str, ...] = ()
    """Only written to the file. Use `is_silent` to play a commit that the filter leaves out."""
    branches: tuple[str, ...] = ()
    """Only written to the file, for pushes."""
    after: float = 0
    """Seconds before anything shows."""
    queued: float = 0
    """Seconds that its suite then stays queued and empty."""
    needs_approval: bool = False
    is_silent: bool = False
    is_disabled: bool = False
    is_new: bool = False
    """Its file is not on the default branch, so GitHub lists it only once it has run."""
    id: int = 0

    @property
    def path(self) -> str:
        return f".github/workflows/{self.name.lower().replace(' ', '-')}.yml"

    @property
    def text(self) -> str:
        filters = {"pull_request": {"types": list(self.types)} | ({"paths": list(self.paths)} if self.paths else {})}
        filters |= {"push": {"branches": list(self.branches)}} if self.branches else {}
        jobs = {
            name: {"runs-on": "ubuntu-latest", "continue-on-error": job.continue_on_error}
            | ({"if": "${{ !github.event.pull_request.draft }}"} if job.only_outside_draft else {})
            for name, job in self.jobs.items()
        }
        return yaml.safe_dump({"name": self.name, "on": {event: filters.get(event) for event in self.on}, "jobs": jobs})

    def start(
        self, commit: str, event: str = "", *, after: float | None = None, is_draft: bool = False, **jobs: Job | Script
    ) -> Suite:
        """Report on a commit, with `jobs` in place of the usual ones of those names."""
        github = self.ci.repo.github
        created = github.clock() + (self.after if after is None else after)
        suite = Suite(github.next_id(), self, self.jobs | _jobs(jobs), commit, event or self.on[0], created, is_draft)
        if not self.needs_approval:
            suite.begin_attempt(created + self.queued)
        self.ci.suites.append(suite)
        return suite


@dataclass(eq=False)
class Suite:
    """A check suite; for a workflow its run as well, and for a status just its one context."""

    id: int
    reporter: Reporter
    jobs: dict[str, Job]
    commit: str
    event: str
    created: float
    is_draft: bool
    attempt: int = 0
    started: float = math.inf
    runs: dict[str, JobRun] = field(default_factory=dict)
    all_runs: list[JobRun] = field(default_factory=list)
    branch: str | None = None

    @property
    def now(self) -> float:
        return self.reporter.ci.repo.github.clock()

    @property
    def ends(self) -> float:
        """A workflow with no jobs is a broken file, and ends at once. An app with none is dormant."""
        empty = self.started if self.reporter.kind == "workflow" else math.inf
        return max((run.ends for run in self.runs.values()), default=empty)

    @property
    def shown_runs(self) -> list[JobRun]:
        return [run for run in self.runs.values() if run.starts <= self.now]

    @property
    def conclusion(self) -> str | None:
        if not self.attempt:
            return "action_required"
        if self.now < self.ends:
            return None
        harmless = {name for name, job in self.jobs.items() if job.continue_on_error or job.is_posted}
        seen = {"success" if name in harmless else run.conclusion for name, run in self.runs.items()}
        return next((worst for worst in ("failure", "cancelled", "success", "skipped") if worst in seen), "failure")

    @property
    def status(self) -> str:
        return "completed" if self.conclusion else "in_progress" if self.shown_runs else "queued"

    @property
    def updated(self) -> float:
        return max(time for time in (self.created, self.started, self.ends) if time <= self.now)

    def approve(self) -> None:
        self.begin_attempt(self.now)

    def begin_attempt(self, at: float) -> None:
        """Jobs that passed keep their result, as when only the failed ones are run again."""
        repo = self.reporter.ci.repo
        self.attempt, self.started = self.attempt + 1, at
        for name, job in self.jobs.items():
            if name in self.runs and self.runs[name].result is PASS:
                continue
            needed = self.runs[job.needs] if job.needs else None
            starts = max(at, needed.ends + job.gap) if needed else at
            if (needed and needed.result is not PASS) or (job.only_outside_draft and self.is_draft):
                result = SKIPPED
            else:
                result = job.result(_Files(repo, self.commit), self.attempt) if callable(job.result) else job.result
            takes = math.inf if result is NEVER else 0 if result in (SKIPPED, BILLING) else job.takes
            self.runs[name] = JobRun(repo.github.next_id(), name, result, starts, starts + takes, self)
            self.all_runs.append(self.runs[name])


class Ci:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.reporters: list[Reporter] = []
        self.suites: list[Suite] = []
        self.required: list[str] = []
        self.required_by_ruleset: list[str] = []
        self.reruns = 0
        repo.github.on("push", self._on_push)
        for action in ("opened", "synchronize", "ready_for_review"):
            repo.github.on(action, lambda pull, user, action=action: self._on_pull(action, pull))

    def workflow(self, name: str = "CI", /, *, on: str | tuple[str, ...] = "pull_request", **more: Any) -> Reporter:
        """Keywords that `Reporter` has are its options; the others are jobs."""
        reporter = self._add("workflow", name, on=(on,) if isinstance(on, str) else on, **more)
        if "types" not in more and any(job.only_outside_draft for job in reporter.jobs.values()):
            reporter.types += ("ready_for_review",)
        return reporter

    def app(self, slug: str, /, **more: Any) -> Reporter:
        """Its suite shows at each push, and stays empty until `after`; for ever, if it has no jobs."""
        return self._add("app", slug, queued=more.pop("after", 0), **more)

    def status(self, context: str, result: Script = PASS, /, *, takes: float = 0, **options: Any) -> Reporter:
        return self._add("status", context, **{context: Job(result, takes=takes)}, **options)

    def add_history(self, count: int) -> None:
        github, reporters, clock = self.repo.github, self.reporters, self.repo.github.clock
        with github.lock:
            self.reporters = [replace(r, jobs=dict.fromkeys(r.jobs, Job()), needs_approval=False) for r in reporters]
            github.clock = lambda: clock() - 86_400
            for _ in range(count):
                self.repo.commit(branch := f"old-{github.next_id()}", {"old.txt": branch})
                self.repo.open_pull(branch).close()
            github.clock, self.reporters = clock, reporters

    def shown(self, commit: str | None, *kinds: str) -> list[Suite]:
        now = self.repo.github.clock()
        suites = [suite for suite in self.suites if commit in (None, suite.commit) and suite.created <= now]
        return [suite for suite in suites if suite.reporter.kind in kinds]

    def _add(self, kind: Any, name: str, /, **more: Any) -> Reporter:
        options = {key: more.pop(key) for key in list(more) if key in Reporter.__dataclass_fields__}
        self.reporters.append(Reporter(self, kind, name, _jobs(more), id=self.repo.github.next_id(), **options))
        return self.reporters[-1]

    def _listening(self, event: str) -> list[Reporter]:
        return [r for r in self.reporters if event in r.on and not r.is_silent and not r.is_disabled]

    def _on_push(self, repo: Repo, branch: str, commit: str | None, user: object) -> None:
        for reporter in self._listening("push") if repo is self.repo and commit else ():
            reporter.start(commit, "push").branch = branch

    def _on_pull(self, action: str, pull: Pull) -> None:
        for reporter in self._listening("pull_request") if pull.repo is self.repo else ():
            if action in reporter.types and not pull.conflicts:
                reporter.start(pull.head, "pull_request", is_draft=pull.is_draft).branch = pull.branch


def ci_of(repo: Repo) -> Ci:
    key = f"CI_{repo.id}"
    with repo.github.lock:
        return repo.github.nodes.get(key) or repo.github.nodes.setdefault(key, Ci(repo))


def _jobs(jobs: Mapping[str, Job | Script]) -> dict[str, Job]:
    return {name: job if isinstance(job, Job) else Job(job) for name, job in jobs.items()}


class _Files(Mapping[str, str]):
    def __init__(self, repo: Repo, commit: str) -> None:
        self._repo, self._commit, self._paths = repo, commit, repo.files(commit)

    def __getitem__(self, path: str) -> str:
        if path not in self._paths:
            raise KeyError(path)
        return self._repo.read(self._commit, path)

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
