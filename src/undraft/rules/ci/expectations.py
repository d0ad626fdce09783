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
    is_owed: bool = False
    """It must report. Without it there is no pass."""
    is_habit: bool = False
    """It usually reports, so its absence is worth a note."""


def expected_after_push(question: CiQuestion, look: Look) -> Iterator[Expected]:
    grace = question.settings.grace
    reported = _reported(look)
    habitual = _habitual(question, look.history) - reported
    for workflow in look.workflows:
        source = _source(workflow)
        if workflow.on_pull == "yes" and not _pull_runs(look, workflow):
            yield Expected(name=workflow.path, within=grace, is_owed=_is_reliable(workflow, look.history))
        elif workflow.on_push == "yes" and source not in reported:
            yield Expected(name=workflow.path, within=grace)
        elif source in habitual and (workflow.on_pull != "no" or workflow.on_push != "no"):
            yield Expected(name=workflow.path, within=grace, is_habit=True)
        elif workflow.on_pull == "maybe" and not any(map(_has_file, reported)):
            # A quick bot must not pass the commit before Actions has looked at its filters.
            yield Expected(name=workflow.path, within=min(grace, HUNCH_SECONDS))
        elif _may_have_just_left_draft(question, look, workflow):
            yield Expected(name=workflow.path, within=grace)
    for name in sorted(source.name for source in habitual if not _has_file(source)):
        yield Expected(name=name, within=grace, is_habit=True)
    for suite in look.suites:
        if suite.is_idle and suite.source not in habitual and not _is_dormant(suite.source, look.history):
            yield Expected(name=suite.name, within=grace)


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


def _may_have_just_left_draft(question: CiQuestion, look: Look, workflow: Workflow) -> bool:
    """For someone who runs `gh pr ready` and waits at once, before the workflow has started."""
    ago = look.changed_ago
    if ago is None or ago >= HUNCH_SECONDS or look.is_draft or question.left_draft_ago is not None:
        return False
    runs = _pull_runs(look, workflow)
    return workflow.waits_for_ready and all(run.age > ago + _CLOCK_SLACK_SECONDS for run in runs)


def _pull_runs(look: Look, workflow: Workflow) -> list[Suite]:
    source = _source(workflow)
    return [suite for suite in look.suites if suite.source == source and suite.event.startswith("pull_request")]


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
    actions_runs = any(source.kind == "workflow" for commit in settled for source in commit.reported)
    return not workflow.is_in_doubt and (actions_runs or len(settled) < _COMMITS_TO_PROVE_DORMANCY)
