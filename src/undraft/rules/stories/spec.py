"""What a run of stories is pinned to, and one story of it."""

from pathlib import PurePosixPath
from typing import Literal

from undraft.rules.record import Record
from undraft.rules.settings import PlanMode

MANIFEST = "stories.yaml"


class Story(Record):
    id: str
    """On a board, its whole key."""
    title: str
    description: str = ""
    spec_checkpoint: bool = False
    done_checkpoint: bool = False
    invoke_dev_with: str = ""
    epic: int | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [f"# Story {self.id}: {self.title}", self.description, self.invoke_dev_with]))

    def plan_mode(self, configured: PlanMode) -> PlanMode:
        if not self.spec_checkpoint:
            return configured
        return "human" if configured in ("none", "human") else "machine_then_human"


class Scope(Record):
    story: str | None = None
    epic: int | None = None
    max_stories: int | None = None
    step: bool = False

    def __str__(self) -> str:
        given = self.model_dump(exclude_defaults=True).items()
        return " ".join(f"--{name.replace('_', '-')}{'' if value is True else f' {value}'}" for name, value in given)


class Skill(Record):
    name: str
    copies: tuple[str, ...] = ()
    """What it needs from the checkout, because git does not carry it."""


class Spec(Record):
    source: Literal["stories", "sprint"]
    path: str
    """The spec folder, or the board's file, from the repository's root."""
    scope: Scope = Scope()
    skill: Skill | None = None
    fork: str | None = None
    """The newest commit that the checkout shared with the base. What differs from it is the person's edit."""
    checkout_branch: str | None = None

    @property
    def is_sprint(self) -> bool:
        return self.source == "sprint"

    @property
    def listing(self) -> str:
        """The file that lists the stories."""
        return self.path if self.is_sprint else f"{self.path}/{MANIFEST}"

    @property
    def folder(self) -> str:
        """Empty for a board at the repository's root."""
        return self.listing.rpartition("/")[0]

    @property
    def story_folder(self) -> str:
        return self.folder if self.is_sprint else f"{self.path}/stories"

    def story_path(self, name: str) -> str:
        return str(PurePosixPath(self.story_folder, name))

    def file_pattern(self, story: Story) -> str:
        return self.story_path(f"spec-{story.id}.md" if self.is_sprint else f"{story.id}-<slug>.md")

    def is_bookkeeping(self, path: str) -> bool:
        """A change here is no proof of work."""
        if not self.is_sprint:
            return path == self.listing or path.startswith(f"{self.story_folder}/")
        folder, _, name = path.rpartition("/")
        is_story = name.endswith(".md") and (bool(folder) or name.removeprefix("spec-")[:1].isdigit())
        return path == self.listing or (folder == self.folder and is_story)
