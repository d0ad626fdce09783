"""The verdict on one commit. Runs, `undraft wait` and `run_wait` all get theirs here."""

from collections.abc import Iterable, Iterator

from undraft.rules.ci.expectations import Expected, expected_after_push, expected_outside_draft, may_have_followers
from undraft.rules.ci.look import Check, Look, Suite
from undraft.rules.ci.suites import counted_suites, failures, skipped_for_good
from undraft.rules.ci.verdict import CiQuestion, Verdict
from undraft.rules.durations import spell_duration
from undraft.rules.settings import CiSettings

_LIKELY_CAUSES = (
    "Likely causes: a token that starts no workflows (such as GITHUB_TOKEN), a skip directive in the commit message, "
    "a branch or path filter, or a renamed check"
)
_PENDING_FOR_THE_DRAFT = "If a status waits for the draft to end, mark the pull request ready yourself to start it"


def judge(question: CiQuestion, look: Look) -> Verdict:
    """The first rule that applies decides."""
    ci = f"CI on {question.commit[:7]}"
    suites = counted_suites(look, question.rerunning)
    required = list(dict.fromkeys([*look.required, *question.settings.required]))
    failed = list(_failed(suites, look, required))
    running = [name for suite in suites if suite.state == "running" for name in _running(suite)]
    names = {check.name for suite in suites for check in suite.checks}
    # A twin that skips a matrix does not repeat the names of its jobs.
    names |= {check.name for suite in look.suites for check in suite.checks if check.state == "passed"}
    names |= {suite.name for suite in suites} - set(look.required)  # Our own setting may name a whole workflow.
    unreported = [name for name in required if name not in names]
    awaited, given_up = _awaited_and_given_up(question, look)
    # A question about leaving draft follows a pass, so the push has had its grace.
    in_grace = question.left_draft_ago is None and question.waited < question.settings.grace
    held_back = look.is_draft and any(expected_outside_draft(question, look))
    may_leave_draft = look.is_draft and question.can_leave_draft and question.left_draft_ago is None

    facts = Verdict(
        commit=question.commit,
        status="running",
        failed=tuple(check.as_failure() for check in failed),
        pending=tuple(dict.fromkeys([*running, *unreported, *awaited])),
        passed=tuple(check.name for suite in suites for check in suite.checks if check.state == "passed"),
        notes=(*look.notes, *_notes(suites, look, failed, given_up)),
    )

    def verdict(status: str, reason: str, **more: object) -> Verdict:
        return facts.model_copy(update={"status": status, "reason": reason, **more})

    def keep_waiting(reason: str = f"{ci} is running", **more: object) -> Verdict:
        so_far = verdict("running", reason, **more)
        return so_far if question.waited < question.settings.timeout else timed_out(so_far, question.settings)

    if look.is_conflicted:
        return verdict("unfinished", f"{ci} cannot pass: the pull request conflicts with its base", cause="conflict")
    if refused := [check.name for check in failed if check.trouble == "billing"]:
        reason = f"{ci} did not start: GitHub refused {_list(refused)}; check the account's billing and spending limit"
        return verdict("unfinished", reason, cause="billing")
    if unapproved := [suite.name for suite in suites if suite.state == "needs_approval"]:
        return verdict("unfinished", f"{ci} awaits a maintainer's approval: {_list(unapproved)}", cause="approval")
    if running or awaited:
        so_far = keep_waiting()
        if so_far.cause == "timeout" and look.is_draft and not failed and _only_statuses_run(suites):
            return so_far.model_copy(update={"reason": f"{so_far.reason}. {_PENDING_FOR_THE_DRAFT}"})
        return so_far
    if failed:
        # A failure may be the very reason that a required check never comes.
        return keep_waiting() if unreported and in_grace else verdict("red", f"{ci} is red")
    if look.is_conflicted is None:
        return keep_waiting(pending=("the check for merge conflicts",))
    if owed := [expected.name for expected in given_up if expected.is_owed]:
        return verdict("unfinished", f"{ci} never started {_list(owed)}. {_LIKELY_CAUSES}", cause="missing")
    if may_leave_draft and (never_run := list(skipped_for_good(look))):
        jobs, files = (_list(column) for column in zip(*never_run, strict=True))
        reason = (
            f"{ci} skipped {jobs} for the draft, and leaving draft would not start that: "
            f"add ready_for_review to the pull_request types in {files}"
        )
        return verdict("unfinished", reason, cause="missing")
    if (unreported or not suites) and in_grace and not (held_back and may_leave_draft):
        return keep_waiting(f"{ci} is running" if suites else f"{ci} has not started")
    if not suites and (question.earlier_head_had_ci or look.history.earlier_head) and not held_back:
        reason = f"{ci} never started, though an earlier head had CI. {_LIKELY_CAUSES}"
        return verdict("unfinished", reason, cause="missing")
    if unreported and not may_leave_draft:
        if question.waited < question.settings.timeout:
            return keep_waiting()
        causes = f"{_LIKELY_CAUSES}, or a check that waits for the draft to end" if look.is_draft else _LIKELY_CAUSES
        reason = f"{ci} lacks required checks that never reported: {_list(unreported)}. {causes}"
        return verdict("unfinished", reason, cause="missing")
    more_outside_draft = held_back or bool(unreported)
    if suites:
        return verdict("green", f"{ci} is green", more_outside_draft=more_outside_draft)
    return verdict("no_ci", f"On {question.commit[:7]} no CI ran", more_outside_draft=more_outside_draft)


def timed_out(running: Verdict, settings: CiSettings) -> Verdict:
    reason = f"CI on {running.commit[:7]} did not finish within {spell_duration(settings.timeout)}"
    return running.model_copy(update={"status": "unfinished", "cause": "timeout", "reason": reason})


def _awaited_and_given_up(question: CiQuestion, look: Look) -> tuple[list[str], list[Expected]]:
    left = question.left_draft_ago
    after_push = question.waited if left is None else float("inf")
    timed = [(expected, after_push) for expected in expected_after_push(question, look)]
    if left is not None:
        timed += [(expected, left) for expected in expected_outside_draft(question, look)]
    awaited = [expected.name for expected, seconds in timed if max(seconds, expected.due_for) < expected.within]
    if may_have_followers(question, look):
        awaited += [expected.name for expected, _ in timed if expected.is_habit]
    return awaited, [expected for expected, _ in timed if expected.name not in awaited]


def _failed(suites: list[Suite], look: Look, required: list[str]) -> Iterator[Check]:
    tolerant = {workflow.path for workflow in look.workflows if workflow.allows_failures}
    names = [check.name for suite in suites for check in suite.checks]
    for suite in suites:
        own = [check.name for check in suite.checks]
        for check in failures(suite, required=required, allows_failures=suite.source.name in tolerant):
            is_ambiguous = names.count(check.name) > own.count(check.name) > 0 and suite.name != check.name
            yield check.model_copy(update={"name": f"{suite.name} / {check.name}"}) if is_ambiguous else check


def _only_statuses_run(suites: list[Suite]) -> bool:
    return {suite.source.kind for suite in suites if suite.state == "running"} == {"status"}


def _running(suite: Suite) -> list[str]:
    return [check.name for check in suite.checks if check.state == "running"] or [suite.name]


def _notes(suites: list[Suite], look: Look, failed: list[Check], given_up: list[Expected]) -> Iterator[str]:
    if absent := [expected.name for expected in given_up if expected.is_habit]:
        yield f"Usually reported, but not on this commit: {_list(absent)}"
    if suites and all(suite.state == "skipped" for suite in suites):
        yield "Every check was skipped, so nothing was tested"
    if lost := [check.name for check in failed if check.trouble == "lost_runner"]:
        yield f"Lost its runner, so a re-run may pass: {_list(lost)}"
    counted = {check.id for check in failed}
    passing = [check for suite in suites if suite.state == "passed" for check in suite.checks]
    if allowed := [check.name for check in passing if check.is_bad and check.id not in counted]:
        yield f"Failed, but the workflow allows that: {_list(allowed)}"
    never_again = {w.path for w in look.workflows if w.looks_at_draft and w.on_ready == "no"}
    for suite in suites:
        skipped = [check.name for check in suite.checks if check.state == "skipped"]
        if skipped and suite.source.name in never_again:
            yield (
                f"{suite.name} skipped {_list(skipped)}, perhaps for the draft, and does not start when a pull request "
                f"leaves draft: add ready_for_review to its types in {suite.source.name}"
            )


def _list(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))
