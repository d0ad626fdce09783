"""What a workflow's file says about when it starts."""

import re
from fnmatch import fnmatchcase
from typing import Any, Literal

import yaml
from pydantic import Field

from undraft.rules.record import Record

Likelihood = Literal["no", "maybe", "yes"]

_USUAL_TYPES = ("opened", "synchronize", "reopened")
_PLAIN_PATTERN = re.compile(r"[\w./-]*(\*\*)?")
_MENTIONS_DRAFT = re.compile(r"pull_request\.draft")


class Workflow(Record):
    path: str
    on_push: Likelihood = "no"
    push_filters: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    on_pull: Likelihood = "no"
    """Whether each new head of the pull request starts it."""
    on_ready: Likelihood = "no"
    """Whether leaving draft starts it."""
    looks_at_draft: bool = False
    draft_jobs: tuple[str, ...] = ()
    """The names of the jobs whose own condition asks whether the pull request is a draft."""
    allows_failures: bool = False
    """A job has `continue-on-error`, so a failed job need not fail the run."""
    is_in_doubt: bool = False
    """The head and the base branch disagree about when it starts, so their merge may not start it."""

    @property
    def waits_for_ready(self) -> bool:
        """Whether some of its work is done only once the pull request leaves draft."""
        return self.on_ready != "no" and (self.on_pull == "no" or self.looks_at_draft)

    def starts_like(self, other: "Workflow") -> bool:
        triggers = {"on_push", "push_filters", "on_pull", "on_ready"}
        return self.model_dump(include=triggers) == other.model_dump(include=triggers)

    def on_push_to(self, branch: str) -> Likelihood:
        filters = {name.removesuffix("-ignore") for name in self.push_filters}
        if self.on_push == "no" or ("tags" in filters and "branches" not in filters):
            return "no"
        passes = _passes_branch_filter(self.push_filters, branch)
        return "maybe" if passes == "yes" and "paths" in filters else passes


def read_workflow(path: str, text: str, base: str | None) -> Workflow | None:
    """None for a file that makes no sense. `base` is the branch that the pull request would merge into."""
    try:
        # The base loader keeps every scalar a string: to the others, the key `on` is a boolean.
        file = yaml.load(text, Loader=yaml.CBaseLoader)
        triggers = _triggers(file["on"])
        return Workflow(
            path=path,
            on_push=_on_push(triggers),
            push_filters={name: tuple(map(str, _listed(it))) for name, it in triggers.get("push", {}).items()},
            on_pull=_on_pull(triggers, base, "opened", "synchronize"),
            on_ready=_on_pull(triggers, base, "ready_for_review"),
            looks_at_draft=bool(_MENTIONS_DRAFT.search(text)),
            draft_jobs=tuple(
                str(job.get("name", id))
                for id, job in file["jobs"].items()
                if _MENTIONS_DRAFT.search(job.get("if", ""))
            ),
            allows_failures=any(job.get("continue-on-error", "false") != "false" for job in file["jobs"].values()),
        )
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, RecursionError):
        return None


def _triggers(on: Any) -> dict[str, dict[str, Any]]:
    if isinstance(on, dict):
        return {event: filters if isinstance(filters, dict) else {} for event, filters in on.items()}
    return {event: {} for event in _listed(on)}


def _listed(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def _on_push(triggers: dict[str, dict[str, Any]]) -> Likelihood:
    if "push" not in triggers:
        return "no"
    return "maybe" if triggers["push"] else "yes"


def _on_pull(triggers: dict[str, dict[str, Any]], base: str | None, *actions: str) -> Likelihood:
    answer: Likelihood = "no"
    for event in ("pull_request_target", "pull_request"):
        if (filters := triggers.get(event)) is None:
            continue
        types = _listed(filters.get("types", _USUAL_TYPES))
        # A commit with no pull request may be about to get one.
        branch = _passes_branch_filter(filters, base) if base else "maybe"
        if actions[-1] not in types or branch == "no":
            continue
        is_filtered = branch == "maybe" or "paths" in filters or "paths-ignore" in filters
        # A `pull_request_target` run comes from another branch's copy of the file.
        is_sure = event == "pull_request" and not is_filtered and actions[0] in types
        answer = "yes" if is_sure else "maybe"
    return answer


def _passes_branch_filter(filters: dict[str, Any], base: str) -> Likelihood:
    is_ignore_list = "branches" not in filters
    patterns = _listed(filters.get("branches-ignore", ()) if is_ignore_list else filters["branches"])
    if not all(_PLAIN_PATTERN.fullmatch(pattern) for pattern in patterns):
        return "maybe"
    return "yes" if any(fnmatchcase(base, pattern) for pattern in patterns) != is_ignore_list else "no"
