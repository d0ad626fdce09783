"""Runs in any state, written through the real journal on a clock that the test winds."""

import hashlib
import time

from undraft.rules import events as e
from undraft.rules.answers import Work
from undraft.rules.calls import CallResult, Payer
from undraft.rules.ci.verdict import FailedCheck, Verdict
from undraft.rules.plans import Plan
from undraft.rules.pulls import PullRequest
from undraft.rules.review.outcome import OpenFinding, ReviewOutcome
from undraft.rules.settings import Settings
from undraft.rules.tickets import Place, Ticket
from undraft.store.clock import SystemClock
from undraft.store.journal import Journal


class WoundClock(SystemClock):
    def __init__(self):
        self.moment = time.time()

    def now(self):
        return self.moment


class Scene:
    def __init__(self, store, title="Totals are wrong", repository="acme/shop", number=None, text="Fix it.", **build):
        self.store, self.number = store, number or len(store.runs()) + 1
        self.id = hashlib.sha256(f"{repository}#{self.number}".encode()).hexdigest()[:8]
        self.site, self.commit = f"https://github.example/{repository}", None
        slug, url = f"issue-{self.number}", f"{self.site}/issues/{self.number}"
        ticket = Ticket(name=f"{repository}#{self.number}", slug=slug, title=title, text=text, url=url, digest="0")
        started = e.RunStarted(
            id=self.id,
            place=Place(forge="github", repository=f"github.example/{repository}"),
            ticket=ticket,
            base="main",
            branch=f"undraft/{slug}",
            settings=Settings(build=build),
            payer=Payer(description="a made-up key", billed=True, logged_in=True),
        )
        self.journal = Journal.start(store, started)

    @property
    def run(self):
        self.journal.refresh()
        return self.journal.run

    def then(self, *events, after=0):
        self.store.clock.moment += after or 0.001
        self.journal.append(*events)
        return self

    def begins(self, role, log=""):
        number = len(self.run.calls) + 1
        self.log = self.store.home.logs(self.id) / f"{number:03}-{role}.log"
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.log.write_text(log)
        return self.then(e.CallStarted(number=number, key=str(number), role=role, agent="claude", log=str(self.log)))

    def ends(self, usd, after=0):
        number, result = len(self.run.calls), CallResult(outcome="answered", answer={}, cost_usd=usd)
        self.store.add_spend(self.run.place.repository, usd, self.store.clock.now(), f"{self.id}/{number}")
        return self.then(e.CallFinished(number=number, result=result), after=after)

    def parks(self, gate, reason):
        return self.then(e.Parked(gate=gate, reason=reason))

    def asks(self, question, usd=0.5):
        self.begins("implement").ends(usd, after=60)
        return self.then(e.QuestionAsked(question=question)).parks("question", question)

    def plans(self, plan="Round once, at the end.", criteria=("The total adds up",), usd=0.25, after=60):
        self.begins("plan").ends(usd, after).then(e.Planned(plan=Plan(plan=plan, criteria=criteria)))
        return self.parks("plan", "the plan needs your approval")

    def pushes(self, usd=1.0, after=300, log=""):
        self.begins("implement", log).ends(usd, after).then(e.Implemented(work=Work(status="done", summary="Done.")))
        self.commit = hashlib.sha1(f"{self.id}{len(self.run.events)}".encode()).hexdigest()
        url, branch = f"{self.site}/pull/{self.number + 100}", self.run.branch
        pull = PullRequest(number=self.number + 100, url=url, branch=branch, base="main", head=self.commit)
        return self.then(e.Delivered(commit=self.commit, pull=pull), after=5)

    def ci(self, status="green", after=120, check="tests", excerpt="", url="", **more):
        failed = (FailedCheck(name=check, excerpt=excerpt, url=url),) if status == "red" else ()
        passed = ("lint", "tests") if status == "green" else ("lint",)
        verdict = Verdict(commit=self.commit, status=status, failed=failed, passed=passed, **more)
        return self.then(e.CiRead(verdict=verdict), after=after)

    def reviewed(self, *findings, usd=0.5, after=90):
        """A finding is its severity, path and body."""
        found = [OpenFinding(id="f", severity=one[0], path=one[1], line=41, body=one[2]) for one in findings]
        self.begins("review").ends(usd, after)
        return self.then(e.Reviewed(outcome=ReviewOutcome(commit=self.commit, findings=found)))

    def revises(self, kind):
        return self.then(e.Assigned(task=e.Task(kind=kind)))

    def turns_ready(self, usd=1.0):
        return self.pushes(usd).ci().reviewed().then(e.BecameReady())

    def stops(self, ending, reason):
        return self.then(e.Stopping(ending=ending, reason=reason), e.Stopped())
