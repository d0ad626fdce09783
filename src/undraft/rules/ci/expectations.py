"""What has not reported on a commit yet, and is still to be expected."""

from collections.abc import Iterator, Sequence

from undraft.rules.ci.look import History, Look, PastCommit, Source, Suite
from undraft.rules.ci.verdict import CiQuestion
from undraft.rules.ci.workflows import Workflow
from undraft.rules.record import Record

_COMMITS_TO_PROVE_DORMANCY = 3
HUNCH_SECONDS = 30
"""How long to wait after leaving draft when the only sign of more to come is a skipped check."""
_CLOCK_SLACK_SECONDS = 5


class Expected(Record):
    name: str
    within: float
    """Seconds after which it is given up."""
    due_for: float = 0
    """Seconds for which it is known to have been due, which can be longer than the wait."""
    is_owed: bool = False
    """It must report. Without it there is no pass."""
    is_habit: bool = False
    """It usually reports, so its absence is worth a note."""


def expected_after_push(question: CiQuestion, look: Look) -> Iterator[Expected]:
    grace = question.settings.grace
    reported = _reported(look)
    habitual = _habitual(question, look.history) - reported
    # Silence does not mend a failure.
    failed = look.history.earlier_head.failed if look.history.earlier_head else frozenset()
    for workflow in look.workflows:
        source = _source(workflow)
        is_reliable = _is_reliable(workflow, look.history) or source in failed
        if workflow.on_pull == "yes" and not _pull_runs(look, workflow):
            yield Expected(name=workflow.path, within=grace, is_owed=is_reliable)
        elif workflow.on_push == "yes" and source not in reported:
            yield Expected(name=workflow.path, within=grace, is_owed=is_reliable and not look.is_from_fork)
        elif source in habitual and (workflow.on_pull != "no" or workflow.on_push != "no"):
            is_owed = source in failed and not (look.is_draft and workflow.waits_for_ready)
            yield Expected(name=workflow.path, within=grace, is_habit=True, is_owed=is_owed)
        elif _may_have_just_left_draft(question, look, workflow):
            yield Expected(name=workflow.path, within=grace)
        elif _awaits_its_filters(look, workflow):
            pushed_ago = max((suite.age for suite in look.suites if _has_file(suite.source)), default=0)
            yield Expected(name=workflow.path, within=min(grace, HUNCH_SECONDS), due_for=_due_for(look, pushed_ago))
    yield from _expected_on_another_branch(look, grace)
    for source in sorted((source for source in habitual if not _has_file(source)), key=lambda source: source.name):
        is_owed = source in failed and source.kind != "workflow" and not look.is_draft
        yield Expected(name=source.name, within=grace, is_habit=True, is_owed=is_owed)
    for suite in look.suites:
        if suite.is_idle and suite.source not in habitual and not _is_dormant(suite.source, look.history):
            yield Expected(name=suite.name, within=grace, due_for=_due_for(look, suite.age))


def may_have_followers(question: CiQuestion, look: Look) -> bool:
    """A coverage service or a deployment's workflow starts only when the rest has ended, however long that took."""
    patience = min(question.settings.grace, HUNCH_SECONDS)
    return question.awaits_followers and any(suite.quiet_for < patience for suite in look.suites if not suite.is_idle)


def expected_outside_draft(question: CiQuestion, look: Look) -> Iterator[Expected]:
    """What leaving draft should start. Once the pull request has left, only what has not started yet."""
    grace = question.settings.grace
    left = question.left_draft_ago
    for workflow in look.workflows:
        runs = _pull_runs(look, workflow)
        if workflow.on_ready == "no" or (workflow.on_pull == "maybe" and not runs):
            continue
        # Times come in whole seconds, so the run for the draft is told apart by counting too.
        is_started = (
            left is not None
            and len(runs) > (workflow.on_pull != "no")
            and any(run.age <= left + _CLOCK_SLACK_SECONDS for run in runs)
        )
        if not is_started:
            is_owed = workflow.waits_for_ready and (workflow.on_ready == "yes" or bool(runs))
            yield Expected(name=workflow.path, within=grace, is_owed=is_owed and _is_reliable(workflow, look.history))
    for name in sorted(s.name for s in _habitual(question, look.history) - _reported(look) if not _has_file(s)):
        yield Expected(name=name, within=grace, is_habit=True)
    understood = {_source(workflow) for workflow in look.workflows}
    for suite in look.suites:
        if suite.source not in understood and "skipped" in {suite.state, *(check.state for check in suite.checks)}:
            yield Expected(name=suite.name, within=min(grace, HUNCH_SECONDS))


def _expected_on_another_branch(look: Look, grace: float) -> Iterator[Expected]:
    """A commit brings its finished runs along to each branch that it is pushed to, where new ones will start."""
    runs = [suite for suite in look.suites if _has_file(suite.source) and suite.branch]
    for branch in look.branches:
        if all(run.branch == branch for run in runs):
            continue
        pushed = [run for run in runs if (run.event, run.branch) == ("push", branch)]
        for workflow in look.workflows:
            if any(run.source == _source(workflow) for run in pushed):
                continue
            name, starts = f"{workflow.path} on {branch}", workflow.on_push_to(branch)
            if starts == "yes":
                yield Expected(name=name, within=grace, is_habit=True)
            elif starts == "maybe" and all(run.age < _CLOCK_SLACK_SECONDS for run in pushed):
                yield Expected(name=name, within=min(grace, HUNCH_SECONDS))


def _awaits_its_filters(look: Look, workflow: Workflow) -> bool:
    """Actions starts the runs for one event together. Until one of them is a moment old, others may follow."""
    weighed = {suite.event for suite in look.suites if _has_file(suite.source) and suite.age >= _CLOCK_SLACK_SECONDS}
    if workflow.on_pull == "maybe" and not _pull_runs(look, workflow) and "pull_request" not in weighed:
        return True
    return workflow.on_push == "maybe" and _source(workflow) not in _reported(look) and not weighed


def _due_for(look: Look, pushed_ago: float) -> float:
    """An old commit can get a new pull request, and with it new checks."""
    return pushed_ago if look.changed_ago is None else min(pushed_ago, look.changed_ago)


def _may_have_just_left_draft(question: CiQuestion, look: Look, workflow: Workflow) -> bool:
    """For someone who runs `gh pr ready` and waits at once, before the workflow has started."""
    ago = look.changed_ago
    if ago is None or ago >= HUNCH_SECONDS or look.is_draft or question.left_draft_ago is not None:
        return False
    runs = _pull_runs(look, workflow)
    return workflow.waits_for_ready and all(run.age > ago + _CLOCK_SLACK_SECONDS for run in runs)


def _pull_runs(look: Look, workflow: Workflow) -> list[Suite]:
    source = _source(workflow)
    runs = [suite for suite in look.suites if suite.source == source and suite.event.startswith("pull_request")]
    # The commit may have been the head of another branch's pull request.
    return [run for run in runs if not look.pull_branch or run.branch in ("", look.pull_branch)]


def _source(workflow: Workflow) -> Source:
    return Source(kind="workflow", name=workflow.path)


def _has_file(source: Source) -> bool:
    """Code scanning and Dependabot run as workflows too, but from no file."""
    return source.kind == "workflow" and source.name.startswith(".github/")


def _reported(look: Look) -> set[Source]:
    return {suite.source for suite in look.suites if not suite.is_idle}


def _habitual(question: CiQuestion, history: History) -> set[Source]:
    """What reported on all recent heads. One that is too young, or that got no CI at all, proves nothing."""
    heads = _telling(history.pull_heads if question.pull else history.mainline)
    habitual = set(frozenset.intersection(*(head.reported for head in heads))) if heads else set()
    return habitual | (history.earlier_head.reported if history.earlier_head else set())


def _telling(commits: Sequence[PastCommit]) -> list[PastCommit]:
    with_ci = [commit for commit in commits if commit.reported]
    return [commit for commit in with_ci if commit.is_settled] or with_ci


def _is_dormant(app: Source, history: History) -> bool:
    commits = [*history.pull_heads, *history.mainline]
    stayed_empty = sum(commit.is_settled and app in commit.idle for commit in commits)
    return stayed_empty >= _COMMITS_TO_PROVE_DORMANCY and not any(app in commit.reported for commit in commits)


def _is_reliable(workflow: Workflow, history: History) -> bool:
    """A file promises nothing where Actions is switched off, as it is in a fork."""
    settled = [commit for commit in history.pull_heads if commit.is_settled]
    has_run = any(source.kind == "workflow" for commit in (*settled, *history.mainline) for source in commit.reported)
    is_off = history.shows_workflows and not has_run and len(settled) >= _COMMITS_TO_PROVE_DORMANCY
    return not workflow.is_in_doubt and not is_off
