"""Which of a commit's suites count, and which of their checks failed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from undraft.rules.ci.look import Check, Look, Source, Suite
from undraft.rules.ci.verdict import FailedCheck


def counted_suites(look: Look, rerunning: Sequence[FailedCheck]) -> list[Suite]:
    """One suite for each set of twins, and every other suite that is not idle."""
    twins: dict[tuple[Source, str], list[Suite]] = defaultdict(list)
    alone: list[Suite] = []
    for suite in look.suites:
        if not suite.is_idle:
            (twins[suite.source, suite.event] if suite.event else alone).append(_as_it_stands(suite, rerunning))
    draft_aware = {workflow.path for workflow in look.workflows if workflow.looks_at_draft}
    deciding = [_deciding(runs, source.name in draft_aware, look.branches) for (source, _), runs in twins.items()]
    return [*deciding, *alone]


def failures(suite: Suite, *, required: Sequence[str], allows_failures: bool) -> list[Check]:
    """The failures that nothing but a re-run can undo."""
    failed = [check for check in suite.checks if check.state == "failed"]
    if suite.state in ("failed", "cancelled"):
        # Jobs that a sibling's failure cancelled say nothing. A broken workflow file has no jobs at all.
        summary = "The run was cancelled" if suite.state == "cancelled" else "It failed with no failed job"
        whole = Check(name=suite.name, state=suite.state, url=suite.url, summary=summary)
        return failed or [check for check in suite.checks if check.is_bad] or [whole]
    if suite.state == "running":
        return [] if allows_failures else failed
    return [check for check in suite.checks if check.is_bad and check.name in required]


def skipped_for_good(look: Look) -> Iterator[tuple[str, str]]:
    """Each job that the draft skipped and that leaving draft will not start, with its workflow's file."""
    for workflow in look.workflows:
        checks = [check for suite in look.suites if suite.source.name == workflow.path for check in suite.checks]
        for job in workflow.draft_jobs if workflow.on_ready == "no" else ():
            if {check.state for check in checks if _is_part_of(check.name, job)} == {"skipped"}:
                yield job, workflow.path


def _as_it_stands(suite: Suite, rerunning: Sequence[FailedCheck]) -> Suite:
    """A suite's own state can lag behind its checks, and both lag behind a request to run them again."""
    ids = {failure.id for failure in rerunning if failure.id}
    checks = tuple(
        check.model_copy(update={"state": "running"}) if check.id in ids else check for check in suite.checks
    )
    states = {check.state for check in checks}
    was_rerun = any(
        failure.name in (check.name, f"{suite.name} / {check.name}") for check in checks for failure in rerunning
    )
    state = suite.state
    is_stale = was_rerun and state in ("failed", "cancelled") and not any(check.is_bad for check in checks)
    if is_stale or (state != "needs_approval" and "running" in states):
        state = "running"
    elif state == "passed" and states == {"skipped"}:
        state = "skipped"
    return suite.model_copy(update={"state": state, "checks": checks})


def _deciding(twins: list[Suite], looks_at_draft: bool, branches: Sequence[str]) -> Suite:
    """A workflow can do more on one branch than on another, so a pass elsewhere does not speak for these."""
    overall = _deciding_twin(twins, looks_at_draft)
    by_branch = ([twin for twin in twins if twin.branch in ("", branch)] for branch in branches)
    own = (_deciding_twin(runs, looks_at_draft) for runs in by_branch if runs and overall.state == "passed")
    return next((suite for suite in own if suite.state in ("failed", "running", "needs_approval")), overall)


def _deciding_twin(twins: list[Suite], looks_at_draft: bool) -> Suite:
    """The newest that really ran; failing that, a cancelled one; failing that, a skipped one."""
    rank = {"skipped": 0, "cancelled": 1}
    newest, *others = sorted(twins, key=lambda suite: (rank.get(suite.state, 2), suite.order), reverse=True)
    if newest.state != "passed":
        return newest
    # A twin can pass by skipping the very job that another failed, or is still running.
    skipped = {check.name for check in newest.checks if check.state == "skipped"}
    passed = {check.name for check in newest.checks if check.state == "passed"}
    for other in others:
        if skipped and other.state == "running":
            return other
        ran = [check for check in other.checks if check.state != "skipped" and check.name not in passed]
        ran = [check for check in ran if any(_is_part_of(check.name, job) for job in skipped)]
        if other.state != "passed" and any(check.is_bad for check in ran):
            return other
        if skipped and looks_at_draft and other.state == "cancelled" and other.order > newest.order:
            # The run that leaving draft started, cancelled before the jobs that the draft skipped could show.
            return other
        skipped = {job for job in skipped if not any(_is_part_of(check.name, job) for check in ran)}
    return newest


def _is_part_of(name: str, skipped: str) -> bool:
    """A skipped job keeps the name in its file. One that runs gains its matrix values, or its called workflow's job."""
    start, expression, _ = skipped.partition("${{")
    return name == skipped or name.startswith(start if expression else (f"{skipped} (", f"{skipped} / "))
