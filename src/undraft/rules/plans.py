"""A plan, and the gate that it must pass before any code is written."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field, StringConstraints

from undraft.rules.record import Record

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
MOST_DRAFTS = 2


class PlanQuestion(Record):
    question: Text
    recommended: Text = Field(description="The answer that the plan assumes")


class Plan(Record):
    plan: Text = Field(description="The steps, in Markdown, naming the files that change")
    criteria: tuple[Text, ...] = Field(min_length=1, description="Checkable statements that hold once it is done")
    questions: tuple[PlanQuestion, ...] = ()

    @property
    def markdown(self) -> str:
        parts = [self.plan]
        if self.criteria:
            parts += ["**Acceptance criteria**", "\n".join(f"- {criterion}" for criterion in self.criteria)]
        if self.questions:
            numbered = enumerate(self.questions, 1)
            asked = (f"{number}. {one.question}\n   Recommended: {one.recommended}" for number, one in numbered)
            parts += ["**Questions**", "\n".join(asked)]
        return "\n\n".join(parts)


class Critique(Record):
    accepts: bool
    objections: tuple[str, ...] = Field((), description="What must change before the plan can be accepted")


@dataclass
class Planning:
    is_owed: bool = False
    plan: Plan | None = None
    critique: Critique | None = None
    drafts: int = 0
    """Since a person last spoke."""
    notes: list[str] = field(default_factory=list)
    """What people said about earlier plans."""

    @property
    def accepted(self) -> Plan | None:
        return None if self.is_owed else self.plan

    def take(self, plan: Plan) -> None:
        self.plan, self.critique, self.drafts = plan, None, self.drafts + 1

    def start_again(self, note: str) -> None:
        self.is_owed, self.critique, self.drafts = True, None, 0
        self.notes.append(note)
