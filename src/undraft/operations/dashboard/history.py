"""A run's past, arranged for the eye: where its time went, and what each commit was told."""

from dataclasses import dataclass, field
from typing import Literal

from undraft.rules import events as e
from undraft.rules.ci.verdict import Verdict
from undraft.rules.review.outcome import ReviewOutcome
from undraft.rules.run import Run

Phase = Literal["other", "plan", "implement", "ci", "review", "triage", "paused", "person"]
_OF_ROLE: dict[str, Phase] = {
    **dict.fromkeys(("plan", "critique"), "plan"),
    **dict.fromkeys(("implement", "story"), "implement"),
    **dict.fromkeys(("review", "judge"), "review"),
    "triage": "triage",
}
_OF_STATE: dict[str, Phase] = {"waiting": "ci", "paused": "paused"}


@dataclass
class Span:
    phase: Phase
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass
class Round:
    commit: str
    at: float
    verdicts: list[Verdict] = field(default_factory=list)
    reviews: list[ReviewOutcome] = field(default_factory=list)


def spans_of(run: Run, now: float) -> list[Span]:
    """Back to back, from the start until now, or until the run came to rest."""
    replayed, spans = Run(run.start), [Span("other", run.start.at, run.start.at)]
    for event in run.events[1:]:
        # Machines' clocks differ a little.
        spans[-1].end = max(event.at, spans[-1].end)
        replayed.apply(event)
        if (phase := _phase(replayed)) != spans[-1].phase:
            spans.append(Span(phase, spans[-1].end, spans[-1].end))
    if not run.is_at_rest:
        spans[-1].end = max(now, spans[-1].end)
    return [span for span in spans if span.seconds]


def rounds_of(run: Run) -> list[Round]:
    """One for each commit that CI or the review has looked at, oldest first."""
    rounds: dict[str, Round] = {}
    for event in run.events:
        if isinstance(event, e.CiRead | e.Checked):
            verdict = event.verdict
            one = rounds.setdefault(verdict.commit, Round(verdict.commit, event.at))
            one.verdicts = [*(old for old in one.verdicts if old.status != "running" and old != verdict), verdict]
        elif isinstance(event, e.Reviewed):
            rounds.setdefault(event.outcome.commit, Round(event.outcome.commit, event.at)).reviews.append(event.outcome)
    return list(rounds.values())


def _phase(run: Run) -> Phase:
    if run.is_at_rest:
        return "person"
    roles = [call.started.role for call in run.calls.values() if call.ended_at is None]
    return _OF_ROLE.get(roles[-1], "other") if roles else _OF_STATE.get(run.state, "other")
