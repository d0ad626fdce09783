"""The agent calls of one round: every cell side by side, then the judge."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path

from undraft.agents.call import AgentCall, Ask
from undraft.panel.change import Change
from undraft.panel.lenses import Lenses
from undraft.panel.memory import Memory
from undraft.panel.request import ReviewRequest
from undraft.prompts import render
from undraft.rules.calls import CallResult, Role
from undraft.rules.review.findings import Findings
from undraft.rules.review.parts import split
from undraft.rules.review.rounds import digest
from undraft.rules.review.settle import MAX_NEW, apply_judgement, merge
from undraft.rules.settings import Cell
from undraft.rules.text import clip, one_line
from undraft.workspace.confine import Confinement

_SIDE_BY_SIDE = 16
_PATH_LIMIT = 400


@dataclass(frozen=True)
class Hearing:
    answer: Findings = field(default_factory=lambda: Findings(findings=()))
    gaps: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Panel:
    request: ReviewRequest
    ask: Ask
    tree: Path
    lenses: Lenses
    change: Change
    flags: tuple[str, ...]
    memory: Memory | None
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_SIDE_BY_SIDE))

    async def hear(self) -> Hearing:
        reviews = [
            self._review(cell, f"{cell_number}-{cell.lens}", part_number)
            for part_number in range(1, len(self.change.parts) + 1)
            for cell_number, cell in enumerate(self.request.settings.review.panel, 1)
        ]
        # Calls that are under way are paid for, so they finish and are kept even when another one raises.
        results = await asyncio.gather(*reviews, return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        raised = merge([result for result in results if isinstance(result, Findings)])
        gaps = tuple(result for result in results if isinstance(result, str))
        if not raised.findings:
            return Hearing(raised, gaps)
        judgement = await self._call("judge", "judge", self._judge_prompt(raised), None)
        if judgement.answer is None:
            return Hearing(raised, gaps, (f"The judge failed ({_why(judgement)}), so these findings are unchecked.",))
        return Hearing(apply_judgement(raised, self._read(judgement)), gaps)

    async def _review(self, cell: Cell, name: str, number: int) -> Findings | str:
        """The cell's findings on one part of the diff, or why there are none."""
        parts = self.change.parts
        part = f"part {number} of {len(parts)}" if len(parts) > 1 else ""
        note = part and f"This is {part}. Other calls review the rest; read the other files as you need them."
        prompt = self._prompt("review", parts[number - 1], note, lens=self.lenses.by_name[cell.lens])
        name += f"-part{number}" if part else ""
        result = await self._call(name, "review", prompt, cell)
        if result.outcome not in ("answered", "over_budget"):
            result = await self._call(f"{name}-retry", "review", prompt, cell)
        if result.answer is not None:
            return self._read(result)
        who = ", ".join(filter(None, (cell.agent, cell.model, part)))
        return one_line(f"the {cell.lens} reviewer{f' ({who})' if who else ''} failed: {_why(result)}", 300)

    def _judge_prompt(self, raised: Findings) -> str:
        diff, note = self.change.parts[0], ""
        if len(self.change.parts) > 1:
            paths = {finding.path for finding in raised.findings}
            diff = split([file for file in self.change.pasted if file.path in paths])[0]
            note = "The diff is large, so this is only what fits of the files with findings. Read the rest as you need."
        lines = [
            finding.model_copy(update={"body": clip(finding.body, 4000)}).model_dump_json(exclude_none=True)
            for finding in raised.findings
        ]
        return self._prompt("judge", diff, note, findings="\n".join(dict.fromkeys(lines)), max_new=MAX_NEW)

    def _prompt(self, template: str, diff: str, diff_note: str, **values: object) -> str:
        return render(
            template,
            house_rules=self.lenses.house_rules,
            ticket=self.request.ticket,
            criteria="\n".join(f"- {criterion}" for criterion in self.request.criteria),
            is_story=self.request.since is not None,
            files=self.change.listing,
            flags="\n".join(self.flags),
            diff=diff,
            diff_note=diff_note,
            memory=self.memory,
            **values,
        )

    async def _call(self, name: str, role: Role, prompt: str, cell: Cell | None) -> CallResult:
        request = self.request
        name = name.replace("/", "-")
        scratch = request.folder / "calls" / name
        scratch.mkdir(parents=True)
        confinement = Confinement(request.settings.agent, self.tree, scratch, hidden=request.hidden, read_only=True)
        agent, model = (cell.agent, cell.model) if cell else (None, None)
        call = AgentCall(role, prompt, Findings, confinement, agent=agent, model=model)
        # After a crash an answer is replayed only for the same question: an old judgement would drop new findings.
        key = f"{request.key}/{digest(prompt, agent, model)}/{name}"
        async with self.slots:
            return await self.ask(key, call)

    def _read(self, result: CallResult) -> Findings:
        answer = Findings.model_validate(result.answer)
        findings = tuple(
            finding.model_copy(update={"path": self._relative(finding.path), "line": max(finding.line or 0, 0) or None})
            for finding in answer.findings
        )
        return answer.model_copy(update={"findings": findings})

    def _relative(self, path: str) -> str:
        path = path.removeprefix(f"{self.tree}/").removeprefix("./")[:_PATH_LIMIT]
        # A name copied from the diff's header keeps its prefix.
        changed = {file.path for file in self.change.whole}
        return path[2:] if path[:2] in ("a/", "b/") and path not in changed and path[2:] in changed else path


def _why(result: CallResult) -> str:
    return one_line(result.reason or result.outcome.replace("_", " "))
