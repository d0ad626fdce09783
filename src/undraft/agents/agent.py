"""The seam between an agent call and the program that serves it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from undraft.rules.calls import Payer, Role, Session
from undraft.rules.record import Record
from undraft.rules.settings import AgentName, AgentSettings
from undraft.workspace.confine import Confinement, Launch

USAGE_LIMIT = "has reached its usage limit"
LOGIN_LAPSED = "is not logged in"
OVERLOADED = "cannot reach its model, or the model is overloaded"


@dataclass(frozen=True)
class AgentCall:
    role: Role
    prompt: str
    schema: type[Record]
    confinement: Confinement
    agent: AgentName | None = None
    model: str | None = None
    session: Session | None = None
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Report:
    """What a program has told us so far."""

    activity: str = ""
    answer: object = None
    finished: bool = False
    """It has said its last word, and should now exit."""
    gave_up: bool = False
    """The model could not fit its answer to the schema, which the program counts as an error of its own."""
    cost_usd: float | None = None
    session_id: str | None = None
    outage: str = ""
    available_at: float | None = None
    over_budget: bool = False


class Agent(Protocol):
    """One attempt at a call, by one program."""

    report: Report

    def __init__(self, call: AgentCall, max_usd: float | None) -> None: ...

    async def launch(self, program: str, schema_file: Path) -> Launch:
        """Say how to start. The program can read `schema_file`, and whatever else is written beside it."""

    def read(self, line: str) -> str:
        """Take one line of stdout into the report. Returns what the log should show of it."""

    def exited(self, code: int | None) -> None:
        """Complete the report."""

    @staticmethod
    async def payer(program: str, settings: AgentSettings) -> Payer: ...

    @staticmethod
    def secrets() -> list[str]:
        """What the program's own login and settings hold now, and so what its tools can read."""
