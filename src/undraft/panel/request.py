from dataclasses import dataclass
from pathlib import Path

from undraft.rules.pulls import PullRequest
from undraft.rules.settings import Settings


@dataclass(frozen=True)
class ReviewRequest:
    pull: PullRequest
    commit: str
    base_commit: str
    """The tip of the base branch, which rules and instruction files come from."""
    since: str | None
    """A story's baseline, to review only its changes. None for the whole pull request."""
    ticket: str
    criteria: tuple[str, ...]
    settings: Settings
    folder: Path
    """Scratch space, which is removed afterwards."""
    hidden: tuple[Path, ...]
    key: str
    """Names the round. One that is already posted under this key is adopted, not paid for again."""
    post: bool = True
    red_commit: str | None = None
    """An earlier head that failed CI. Tests weakened since then block until someone says why."""
    max_calls: int | None = None
    can_wait: bool = True
    """Whether the caller comes back after an outage. If not, one that strikes after posting is only a note."""
