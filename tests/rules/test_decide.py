"""`decide` against a world that answers each action at random, and people who speak at any moment."""

import random

import pytest

from undraft.rules import actions as a
from undraft.rules import events as e
from undraft.rules.answers import OwnCheck, Work
from undraft.rules.calls import Payer
from undraft.rules.ci.verdict import FailedCheck, Verdict
from undraft.rules.commands import carry_out, next_command_given
from undraft.rules.decide import Limits, decide
from undraft.rules.errors import InputError
from undraft.rules.plans import Critique, Plan
from undraft.rules.posts import status_comment
from undraft.rules.pulls import PullRequest
from undraft.rules.remarks import Remark
from undraft.rules.report import reason
from undraft.rules.review.outcome import OpenFinding, ReviewOutcome
from undraft.rules.run import Run
from undraft.rules.settings import Settings
from undraft.rules.tickets import Place, Ticket

MOST_STEPS_ALONE = 150
FAILED = (FailedCheck(name="test", can_rerun=True),)
VERDICTS = [
    *[{"status": "green"}] * 4,
    {"status": "green", "more_outside_draft": True},
    {"status": "no_ci"},
    {"status": "running"},
    *[{"status": "red", "failed": FAILED}] * 2,
    {"status": "red", "failed": (FailedCheck(name="test", can_rerun=True, lost_runner=True),)},
    *({"status": "unfinished", "cause": cause} for cause in ("timeout", "conflict", "approval", "billing", "missing")),
]
REVIEWS = [
    *[{}] * 3,
    {"gaps": ("a cell failed",)},
    *({"findings": (OpenFinding(id="f", path="a", severity=level, body="x"),)} for level in ("high", "low")),
]


class Simulation:
    """Keeps its own account of what was seen on each commit, so that the promise is not judged by `Run` itself."""

    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        build = {
            "max_revisions": dice.randrange(4),
            "plan": dice.choice(["none", "none", "machine", "human", "machine_then_human"]),
            "merge": dice.choice(["never", "on_approval", "when_ready"]),
        }
        started = e.RunStarted(
            id="a1",
            place=Place(forge="github", repository="host/o/r"),
            ticket=Ticket.from_message("Fix it"),
            base="main",
            branch="topic",
            settings=Settings.model_validate({"build": build}),
            payer=Payer(description="", billed=None, logged_in=True),
        )
        self.run, self.now, self.tip = Run(started), 0, None
        self.is_draft, self.has_changes = True, False
        self.passed, self.earned, self.approved, self.reached = set(), set(), set(), set()

    def add(self, *events):
        for event in events:
            self.now += 1
            self.run.apply(event.model_copy(update={"at": self.now}))

    def until_rest(self):
        for _ in range(MOST_STEPS_ALONE):
            action = decide(self.run, Limits(), self.now)
            self.reached.add(type(action))
            assert reason(self.run) is not None
            assert isinstance(action, a.Rest | a.Watch) == self.run.is_at_rest
            if self.run.is_at_rest:
                assert status_comment(self.run)
                assert self.run.state != "ready" or (not self.is_draft and self.tip in self.earned | self.approved)
                return
            if self.dice.random() < 0.04 and not isinstance(action, a.Stop | a.Note):
                self.interfere()
            else:
                self.add(*self.perform(action))
        raise AssertionError("the run neither ended nor came to wait")

    def interfere(self):
        run, word = (
            self.run,
            self.dice.choice(["approve", "approve", "reply", "comment", "hold", "resume", "resume", "other"]),
        )
        if word != "other":
            return self.add(e.Heard(remarks=(Remark(id=str(self.now), kind=word, by="p", text="x", at=self.now),)))
        news = [
            e.Resumed(settings=run.settings, passes_gate=False),
            e.Stopping(ending=self.dice.choice(["failed", "failed", "cancelled"]), reason="x"),
            e.TicketEdited(ticket=Ticket.from_message(str(self.now)), by="p", is_vouched_for=self.dice.random() < 0.5),
            *([e.HeadMoved(commit=f"pushed-{self.now}", is_draft=self.is_draft)] if run.head else []),
            *([e.ConflictFound()] if run.is_ready else []),
        ]
        self.add(event := self.dice.choice(news))
        self.tip = event.commit if isinstance(event, e.HeadMoved) else self.tip
        return None

    def perform(self, action):
        run, choice = self.run, self.dice.choice
        if self.dice.random() < 0.05 and isinstance(action, a.Plan | a.Implement | a.Review | a.Triage):
            return [choice([e.CapReached(reason="cap"), e.Stopping(ending="failed", reason="crashed")])]
        match action:
            case a.Note():
                return [action.event]
            case a.Plan():
                return [e.Planned(plan=Plan(plan="p", criteria=("c",)))]
            case a.Critique():
                return [e.Critiqued(critique=Critique(accepts=choice([True, False])))]
            case a.Implement():
                assert not run.unit.planning.is_owed and not run.edit and self.is_draft
                self.has_changes = choice([True, True, False]) or not self.tip
                work = Work(status="done", summary="s", checks=(OwnCheck(name="test", flaky=choice([True, False])),))
                others = [e.AttemptRejected(reason="invalid"), e.QuestionAsked(question="q")]
                return [choice([e.Implemented(work=work)] * 6 + others)]
            case a.Deliver():
                self.tip = f"commit-{self.now}" if self.has_changes else self.tip
                pull = PullRequest(number=1, url="u", branch="topic", base="main", head="", is_draft=self.is_draft)
                return [e.Delivered(commit=self.tip, pull=pull)]
            case a.ReadCi():
                verdict = Verdict(commit=self.tip, **choice(VERDICTS))
                if verdict.passes:
                    self.passed.add(self.tip)
                else:
                    self.passed.discard(self.tip)
                return [e.CiRead(verdict=verdict)]
            case a.Rerun():
                return [e.RerunAsked(checks=action.checks, why=action.why, refusal=choice([None, "no"]))]
            case a.Review():
                outcome = ReviewOutcome(commit=self.tip, **choice(REVIEWS))
                self.earned.discard(self.tip)
                if outcome.decision in ("approve", "comment") and self.tip in self.passed:
                    self.earned.add(self.tip)
                return [e.Reviewed(outcome=outcome)]
            case a.TryOutsideDraft() | a.DeclareReady():
                assert self.tip in (self.earned & self.passed) | self.approved
                self.is_draft = False
                return [e.BecameReady() if isinstance(action, a.DeclareReady) else e.LeftDraftProvisionally()]
            case a.ReturnToDraft():
                self.is_draft = True
                return [e.ReturnedToDraft()]
            case a.Merge():
                allowed = {"never": set(), "on_approval": self.approved}
                assert self.tip in allowed.get(run.settings.build.merge, (self.earned & self.passed) | self.approved)
                return [choice([e.Stopping(ending="merged", reason="x"), e.Parked(gate="merge", reason="x")])]
            case a.Park():
                return [e.Parked(gate=action.gate, reason=action.reason)]
            case a.Stop():
                was_draft, self.is_draft = self.is_draft, True
                return [e.Stopped()] if was_draft else [e.ReturnedToDraft(), e.Stopped()]
            case a.Triage():
                remark = next(remark for remark in run.remarks_due if remark.kind == "comment")
                instructed = e.Instructed(by="p", text="x", changes_plan=choice([True, False]))
                return [e.Answered(remark=remark.id, answer="a"), *choice([[], [instructed]])]
            case a.Obey():
                remark = next_command_given(run)
                answered = e.Answered(remark=remark.id, answer="a")
                try:
                    event, _ = carry_out(run, remark)
                except InputError:
                    return [answered]
                if isinstance(event, e.Approved):
                    self.approved.add(event.commit)
                return [answered, event]
        raise AssertionError(f"nothing performs {action}")

    def play(self):
        for _ in range(8):
            self.until_rest()
            self.interfere()
        self.until_rest()
        return self


def test_every_run_ends_or_waits_and_none_is_ready_without_a_pass_and_a_review_or_a_person():
    reached = set()
    for seed in range(1500):
        try:
            reached |= Simulation(seed).play().reached
        except AssertionError as error:
            raise AssertionError(f"seed {seed}") from error

    assert reached >= {a.DeclareReady, a.TryOutsideDraft, a.ReturnToDraft, a.Merge, a.Rerun, a.Triage, a.Rest}


@pytest.mark.parametrize("seed", range(20))
def test_a_journal_read_back_from_json_gives_the_same_run(seed):
    run = Simulation(seed).play().run

    stored = [e.EVENT_KINDS[event.kind].model_validate_json(event.model_dump_json()) for event in run.events]

    assert Run.from_journal(stored) == run
