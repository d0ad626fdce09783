import hashlib
import os
import re
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import platformdirs


@dataclass(frozen=True)
class Home:
    """Where Undraft keeps its files."""

    config: Path
    data: Path

    @classmethod
    def find(cls) -> Self:
        if chosen := os.environ.get("UNDRAFT_HOME"):
            folder = Path(chosen).expanduser().resolve()
            return cls(folder / "config.toml", folder)
        return cls(platformdirs.user_config_path("undraft") / "config.toml", platformdirs.user_data_path("undraft"))

    @property
    def database_url(self) -> str:
        return os.environ.get("UNDRAFT_DATABASE_URL") or f"sqlite:///{self.data / 'undraft.db'}"

    @cached_property
    def machine(self) -> str:
        """Names the disk that holds the workspaces. A host's name will not do: a laptop's changes with its network."""
        # A link is made whole or not at all, so processes that race agree.
        with suppress(FileExistsError):
            (self.data / "machine").symlink_to(uuid.uuid4().hex[:12])
        return str((self.data / "machine").readlink())

    @property
    def private(self) -> tuple[Path, ...]:
        """What confined programs must not see."""
        return self.data, self.config.parent

    def workspace(self, run_id: str) -> Path:
        return self.data / "workspaces" / run_id

    def side_folder(self, run_id: str) -> Path:
        return self.data / "workspaces" / f"{run_id}-side"

    def logs(self, run_id: str) -> Path:
        return self.data / "logs" / run_id

    def mirror(self, repository: str) -> Path:
        """`repository` is `HOST/OWNER/NAME`, or a path on the local forge."""
        readable = re.sub(r"[^\w.-]", "-", Path(repository).name)
        return self.data / "mirrors" / f"{readable}-{hashlib.sha256(repository.encode()).hexdigest()[:12]}.git"
