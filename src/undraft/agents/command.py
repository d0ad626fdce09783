"""Any program as the agent. docs/agents.md gives the contract."""

import json
import math
import os
from pathlib import Path

from undraft.agents.agent import AgentCall, Report
from undraft.agents.answers import json_object
from undraft.rules.calls import Payer
from undraft.rules.settings import AgentSettings
from undraft.workspace.confine import Launch


class Command:
    def __init__(self, call: AgentCall, max_usd: float | None) -> None:
        self._call = call
        self.report = Report()

    async def launch(self, program: str, schema_file: Path) -> Launch:
        call = self._call
        schema_file.write_text(json.dumps(call.schema.model_json_schema()))
        arguments = call.confinement.settings.command[1:]
        env = {"UNDRAFT_ROLE": call.role, "UNDRAFT_SCHEMA": str(schema_file)}
        return Launch(
            (program, *(str(Path(word).expanduser()) if word.startswith("~/") else word for word in arguments)),
            env | ({"UNDRAFT_MODEL": call.model} if call.model else {}),
        )

    def read(self, line: str) -> str:
        report, said = self.report, json_object(line)
        cost = said.get("cost_usd")
        if isinstance(cost, int | float) and 0 <= cost < math.inf:
            report.cost_usd = max(cost, report.cost_usd or 0)
        if line.strip() and set(said) != {"cost_usd"}:
            report.answer, report.finished = line, bool(said)
            report.activity = report.activity if said else line
        return line

    def exited(self, code: int | None) -> None:
        if code == os.EX_TEMPFAIL:
            self.report.outage = "is unavailable for now"
        if code:
            self.report.answer = None

    @staticmethod
    async def payer(program: str, settings: AgentSettings) -> Payer:
        description = "whatever account your program uses, if any; the dollar caps apply only if it prints its cost"
        return Payer(description=description, billed=None, logged_in=True)

    @staticmethod
    def secrets() -> list[str]:
        return []
