"""One agent call: start the program, follow it, and say what it came to."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from undraft.agents.agent import AgentCall
from undraft.agents.answers import InvalidAnswerError, checked_answer
from undraft.agents.programs import AGENTS, choose_agent, find_program
from undraft.rules.calls import CallResult, Session
from undraft.rules.durations import spell_duration
from undraft.rules.secrets import Scrubber
from undraft.rules.settings import AgentName
from undraft.workspace.environment import passed_through
from undraft.workspace.log import Log, plain
from undraft.workspace.process import STDOUT, run_program
from undraft.workspace.sandboxes import Mount

__all__ = ["AgentCall", "Ask", "Progress", "call_agent"]

GRACE_SECONDS = 5
_REVIEWER_GRACE_SECONDS = 0.1
_ACTIVITY_CHARACTERS = 120
_ERROR_CHARACTERS = 300
_CANNOT_RUN = 127


@dataclass(frozen=True)
class Progress:
    activity: str
    cost_usd: float | None


Ask = Callable[[str, AgentCall], Awaitable[CallResult]]
"""Makes a call, or replays the finished one that has the same key."""


async def call_agent(
    call: AgentCall,
    *,
    log: Path,
    scrubber: Scrubber,
    max_usd: float | None = None,
    on_progress: Callable[[Progress], bool | None] | None = None,
    grace: float = GRACE_SECONDS,
) -> CallResult:
    """`on_progress` stops the call by returning True. An agent that has answered has `grace` seconds to exit."""
    settings = call.confinement.settings
    name = call.agent or choose_agent(settings)
    is_default = call.agent is None or name == (settings.name or _default_agent(call))
    session = call.session if call.session and call.session.agent == name else None
    call = replace(call, model=call.model or (settings.model if is_default else None), session=session)
    if max_usd is not None and max_usd <= 0:
        return CallResult(outcome="over_budget", reason="the budget is spent", cost_usd=0, session=session)
    with Log(log, scrubber) as output:
        attempt = _Attempt(name, call, output, scrubber, max_usd, on_progress, grace)
        result = await attempt.run()
        if session and result.outcome == "crashed" and not attempt.has_worked:
            output.write("The earlier conversation could not be resumed. Starting a new one.")
            fresh = replace(call, session=None)
            result = await _Attempt(name, fresh, output, scrubber, max_usd, on_progress, grace).run()
        if result.reason:
            output.write(result.reason)
        return result


def _default_agent(call: AgentCall) -> AgentName:
    return "command" if call.agent == "command" else choose_agent(call.confinement.settings)


class _Attempt:
    def __init__(
        self,
        name: AgentName,
        call: AgentCall,
        log: Log,
        scrubber: Scrubber,
        max_usd: float | None,
        on_progress: Callable[[Progress], bool | None] | None,
        grace: float,
    ) -> None:
        self._name, self._call, self._log, self._scrubber = name, call, log, scrubber
        self._max_usd, self._on_progress, self._grace = max_usd, on_progress, grace
        self._agent = AGENTS[name](call, max_usd)
        self._shown = Progress("", None)

    @property
    def has_worked(self) -> bool:
        return bool(self._agent.report.activity or self._agent.report.cost_usd)

    async def run(self) -> CallResult:
        call, confinement = self._call, self._call.confinement
        settings = confinement.settings
        schema_file = confinement.private_folder("call") / "schema.json"
        launch = await self._agent.launch(find_program(self._name, settings), schema_file)
        launch = replace(
            launch,
            env={**passed_through(settings), **launch.env, **call.env},
            mounts=(*launch.mounts, Mount(schema_file.parent, schema_file.parent)),
            stdin=call.prompt,
        )
        self._hold_login()
        try:
            code = await run_program(launch, confinement, self._listen, settings.timeout)
        except OSError as error:
            if error.filename != launch.argv[0]:
                raise
            self._log.write(str(error))
            code = _CANNOT_RUN
        finally:
            self._hold_login()
        self._agent.exited(code)
        return self._result(code)

    def _hold_login(self) -> None:
        """The agent can read its own login, and may have renewed it, so logs and pushes are searched for it."""
        for secret in self._agent.secrets():
            self._scrubber.add(secret)

    def _listen(self, stream: int, lines: str) -> float | None:
        report = self._agent.report
        if stream == STDOUT:
            # Only a line feed ends a line: JSON text may hold other Unicode line breaks.
            lines = "\n".join(filter(None, map(self._agent.read, lines.split("\n"))))
        if lines:
            self._log.write(lines)
        progress = Progress(report.activity, report.cost_usd)
        if self._on_progress and progress != self._shown:
            self._shown = progress
            if self._on_progress(Progress(self._one_line(report.activity, _ACTIVITY_CHARACTERS), report.cost_usd)):
                report.over_budget = True
        if self._max_usd is not None and (report.cost_usd or 0) >= self._max_usd:
            report.over_budget = True
        if report.finished and (grace := self._time_to_exit()):
            return grace
        return 0 if report.over_budget or report.outage else None

    def _time_to_exit(self) -> float | None:
        answer = self._agent.report.answer
        if self._name != "command":
            # A reviewer has nothing to save, and Codex would wait two seconds for its MCP server.
            return _REVIEWER_GRACE_SECONDS if self._call.confinement.read_only and answer else self._grace
        # A command may print other JSON and then work on in silence.
        with suppress(InvalidAnswerError):
            checked_answer(answer, self._call.schema, self._scrubber)
            return self._grace
        return None

    def _result(self, code: int | None) -> CallResult:
        name, report, earlier = self._name, self._agent.report, self._call.session
        session = earlier if code is None else None
        if report.session_id:
            spent = (earlier.cost_usd if earlier else 0) + (report.cost_usd or 0)
            session = Session(agent=name, id=report.session_id, cost_usd=spent)
        try:
            # An answer that was paid for is kept, even if it used up the budget.
            answer = checked_answer(report.answer, self._call.schema, self._scrubber)
            return CallResult(outcome="answered", answer=answer, cost_usd=report.cost_usd, session=session)
        except InvalidAnswerError as error:
            outcome, reason = "invalid", str(error)
        if report.outage:
            outcome, reason = "unavailable", report.outage
        elif report.over_budget:
            outcome, reason = "over_budget", "was stopped at the spending cap"
        elif code is None and (name == "command" or not report.finished):
            outcome, reason = "timed_out", f"timed out after {spell_duration(self._call.confinement.settings.timeout)}"
        elif code and not report.gave_up:
            outcome, reason = "crashed", f"exited {code}"
        return CallResult(
            outcome=outcome,
            reason=self._one_line(f"{name} {reason}", _ERROR_CHARACTERS),
            cost_usd=report.cost_usd,
            session=session,
            available_at=report.available_at if report.outage else None,
        )

    def _one_line(self, text: str, limit: int) -> str:
        """Fit for a terminal: no escape codes, no secrets."""
        start = " ".join(self._scrubber(plain(text[: limit * 20])).split())[:limit]
        return "".join(character for character in start if character.isprintable())
