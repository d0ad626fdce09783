import hashlib
import os
import re
from dataclasses import dataclass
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
