from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

TokenKind = Literal["classic", "fine_grained", "installation"]
ROLES = ("none", "read", "triage", "write", "maintain", "admin")


@dataclass(eq=False)
class User:
    login: str
    database_id: int

    @property
    def is_bot(self) -> bool:
        return self.login.endswith("[bot]")

    @property
    def typename(self) -> str:
        return "Bot" if self.is_bot else "User"

    @property
    def id(self) -> str:
        return f"U_{self.database_id}"


@dataclass(eq=False)
class Token:
    value: str
    user: User
    kind: TokenKind = "classic"
    revoked: bool = False
    spent: Counter[str] = field(default_factory=Counter)
