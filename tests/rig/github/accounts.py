import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

TokenKind = Literal["classic", "fine_grained", "installation", "app"]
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
    expires_at: float = math.inf
    owner: User | None = None
    """An installation's token reaches only this account's repositories."""
    may_push: bool = True
    """False for a token that was given less than its user has."""
    spent: Counter[str] = field(default_factory=Counter)
