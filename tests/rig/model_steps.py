"""What a script of the model sees, and what it can do. tests/rig/model.py shows how they are used."""

import json
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Request:
    vendor: str
    prompts: list[str]
    """Every prompt of the conversation; there are several when it was resumed."""
    step: int
    """How many replies this call has had."""
    results: list[str]
    """What this call's tools have returned."""
    schema: dict[str, Any] | None
    tools: list[str]
    key: str
    session: str
    body: dict[str, Any] = field(repr=False)

    @property
    def prompt(self) -> str:
        return self.prompts[-1]

    @property
    def role(self) -> str:
        """The model is not told its role, so this goes by the answer that is asked for. A story is `implement`."""
        fields = (self.schema or {}).get("properties", {})
        if "findings" in fields:
            return "judge" if "judge" in self.prompt.partition("\n")[0].lower() else "review"
        return "implement" if "checks" in fields else (self.schema or {}).get("title", "other").lower()

    @property
    def text(self) -> str:
        """All that the model was sent, instruction files and skills included."""
        return json.dumps(self.body, ensure_ascii=False)


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class Read:
    path: str


@dataclass(frozen=True)
class Tool:
    name: str
    input: dict[str, Any]


@dataclass(frozen=True)
class Answer:
    value: dict[str, Any]


@dataclass(frozen=True)
class Prose:
    text: str


@dataclass(frozen=True)
class Hang:
    pass


@dataclass(frozen=True)
class Refuse:
    status: int
    kind: str
    message: str


@dataclass(frozen=True)
class Unauthorized(Refuse):
    status: int = 401
    kind: str = "authentication_error"
    message: str = "Invalid key"


@dataclass(frozen=True)
class Overloaded(Refuse):
    status: int = 529
    kind: str = "overloaded_error"
    message: str = "Overloaded"


@dataclass(frozen=True)
class UsageLimit:
    resets_at: int
    """Seconds since the epoch."""


Step = Shell | Read | Tool | Answer | Prose | Hang | Refuse | UsageLimit
