"""What Undraft remembers about a workspace. It is out of the agent's reach, and replaced in one step."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from undraft.workspace import files

FILE = "state.json"


@dataclass
class State:
    base_branch: str
    head: str
    published: str
    """The last commit of the branch that we know the forge to hold."""
    marker: str | None = None
    """The head that the last rescue left."""
    remade: list[str] = field(default_factory=list)
    """Heads that were rewritten for a push."""
    withheld: list[str] = field(default_factory=list)
    copied: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)

    merging: str | None = None
    """The commit whose merge is open."""
    merge_message: str = ""
    stages: list[str] = field(default_factory=list)

    is_landing: bool = False
    """The clone is yet to be put on `head`."""
    files_from: str | None = None
    files_to: str | None = None
    """The tree that its files are yet to become."""

    @classmethod
    def load(cls, root: Path) -> Self:
        return cls(**json.loads((root / FILE).read_bytes()))

    def save(self, root: Path) -> None:
        files.write(root, FILE, json.dumps(asdict(self)))
