"""Every setting, with its default. docs/settings.md explains them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, PlainSerializer

from undraft.rules.durations import parse_duration
from undraft.rules.record import Record

AgentName = Literal["claude", "codex", "command"]
PlanMode = Literal["none", "machine", "human", "machine_then_human"]
Seconds = Annotated[
    float,
    BeforeValidator(lambda value: parse_duration(str(value))),
    PlainSerializer(lambda seconds: f"{seconds:f}s"),
]
# A repository's file is written by whoever can merge there, so it may not widen what runs on the user's machine.
USER_ONLY: dict[str, Any] = {"user_only": True}


class Section(Record):
    model_config = ConfigDict(extra="forbid")


class AgentSettings(Section):
    name: AgentName | None = None
    model: str | None = None
    command: tuple[str, ...] = Field((), json_schema_extra=USER_ONLY)
    sandbox: Literal["auto", "none"] = Field("auto", json_schema_extra=USER_ONLY)
    env: tuple[str, ...] = Field((), json_schema_extra=USER_ONLY)
    expose: tuple[str, ...] = Field((), json_schema_extra=USER_ONLY)
    timeout: Seconds = Field(3600, gt=0)


class BuildSettings(Section):
    plan: PlanMode = "none"
    max_revisions: int = Field(5, ge=0)
    merge: Literal["never", "on_approval", "when_ready"] = "never"
    setup: tuple[str, ...] = ()
    copy_files: tuple[str, ...] = Field((), alias="copy", json_schema_extra=USER_ONLY)

    # `copy` is taken by pydantic's own method, so the key has another name in code.
    model_config = ConfigDict(serialize_by_alias=True)


class CiSettings(Section):
    commands: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    grace: Seconds = 180
    timeout: Seconds = Field(3600, gt=0)


class Cell(Section):
    """One reviewer on the panel."""

    lens: str
    agent: AgentName | None = None
    model: str | None = None


class ReviewSettings(Section):
    panel: tuple[Cell, ...] = Field(
        default_factory=lambda: (Cell(lens="adversarial"), Cell(lens="edge-case")), min_length=1, max_length=16
    )
    ledger: bool = True
    max_rounds: int = Field(10, ge=1)


class StoriesSettings(Section):
    source: Literal["stories", "sprint"] | None = None
    path: str | None = None
    skill: str | None = Field(None, pattern=r"^[\w-]+$")


class BudgetSettings(Section):
    ticket_usd: float = Field(25, gt=0)
    ticket_calls: int = Field(40, gt=0)
    day_usd: float = Field(200, gt=0)


class Settings(Section):
    agent: AgentSettings = Field(default_factory=AgentSettings)
    build: BuildSettings = Field(default_factory=BuildSettings)
    ci: CiSettings = Field(default_factory=CiSettings)
    review: ReviewSettings = Field(default_factory=ReviewSettings)
    stories: StoriesSettings = Field(default_factory=StoriesSettings)
    budget: BudgetSettings = Field(default_factory=BudgetSettings, json_schema_extra=USER_ONLY)


class ServedRepository(Section):
    repo: str
    checkout: str | None = None
    agents: int | None = Field(None, ge=1)


class ServeSettings(Section):
    repos: tuple[
        Annotated[ServedRepository, BeforeValidator(lambda one: {"repo": one} if isinstance(one, str) else one)], ...
    ] = ()
    label: str = Field("undraft", min_length=1)
    agents: int = Field(2, ge=1)
    agents_per_repo: int | None = Field(None, ge=1)


class NotifySettings(Section):
    urls: tuple[str, ...] = ()


class UserSettings(Settings):
    """Also what belongs to no one run. These are never journaled: a notification's URL is a secret."""

    serve: ServeSettings = Field(default_factory=ServeSettings, json_schema_extra=USER_ONLY)
    notify: NotifySettings = Field(default_factory=NotifySettings, json_schema_extra=USER_ONLY)
