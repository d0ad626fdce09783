"""Starting a run of stories. Every file is checked before any run exists."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from undraft.engine.connections import Connections
from undraft.operations.places import place_of, require_checkout
from undraft.operations.preflight import read_settings
from undraft.operations.specs.rows import note_passed_over, schedule_rows, spell_skill
from undraft.operations.specs.skills import find_skill
from undraft.operations.start import (
    ONE_TICKET,
    Proposal,
    RunRequest,
    choose_branch,
    is_outlived,
    propose_at,
    propose_from,
)
from undraft.rules.decoding import decode_leniently
from undraft.rules.errors import InputError
from undraft.rules.layers import REPOSITORY_FILE, merge
from undraft.rules.run import Run
from undraft.rules.settings import Settings
from undraft.rules.stories.schedule import Schedule
from undraft.rules.stories.spec import MANIFEST, Scope, Spec, Story
from undraft.rules.text import count, one_line
from undraft.rules.tickets import Place, Ticket, slugify
from undraft.store.journal import Journal
from undraft.workspace.checkout import Checkout
from undraft.workspace.mirror import Mirror
from undraft.workspace.spec_edits import Snapshot, Tree, find_edits, merge_edits, read_spec, recall


@dataclass(frozen=True)
class StoriesRequest:
    run: RunRequest
    spec: str | None = None
    sprint: str | None = None
    scope: Scope = field(default_factory=Scope)


@dataclass
class Survey:
    """A spec as a run would find it."""

    checkout: Checkout
    place: Place
    ticket: Ticket
    spec: Spec
    notes: list[str] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    """The schedule: first the stories that will run, in order, and then the others."""
    has_work: bool = True

    def describe(self, schedule: Schedule, settings: Settings, finished: list[Story]) -> None:
        self.rows = schedule_rows(schedule, self.spec, settings, finished)
        self.notes += [*schedule.notes, *note_passed_over(self.rows), spell_skill(self.spec, settings)]


async def survey(request: StoriesRequest, connections: Connections, *, dry_run: bool) -> Survey:
    """Needs no agent, and starts nothing."""
    if request.spec is not None and request.sprint is not None:
        raise InputError("--spec and --sprint contradict each other. Give one.")
    checkout = await require_checkout(request.run.folder)
    place = await place_of(checkout, local=request.run.local)
    forge = await connections.forge(place)
    mirror, base = connections.mirror(place, forge), request.run.base or await forge.default_branch()
    checked = await read_settings(connections, place, base, request.run.flags, needs_ci=False)
    spec = _locate(request, checked.settings, checkout.root)
    found = Survey(checkout, place, _ticket(spec, checkout.root), spec)
    earlier = Journal.find_open(connections.store, place.repository, spec.path)
    if earlier and not await is_outlived(earlier, forge):
        return await _survey_open_run(earlier.run, found, request, connections, dry_run=dry_run)

    if await checkout.ignores(spec.listing):
        raise InputError(
            f"Git ignores {spec.listing}, so the stories' progress could not travel on the branch. "
            f"Stop ignoring it, or run `git add --force {spec.folder or spec.path}`."
        )
    branch, _ = await choose_branch(found.ticket, place, connections)
    tip = (await mirror.fetch(branch))[branch]
    pins = {
        "fork": await checkout.fork_from(checked.base_tip, mirror.path),
        "checkout_branch": await checkout.branch(),
        "skill": await find_skill(checked.settings.stories.skill, spec, checkout, mirror, tip or checked.base_tip),
    }
    found.spec = spec.model_copy(update=pins)
    schedule = await _schedule_with_edits(found, mirror, tip, checked.base_tip, seen={})
    found.spec = found.spec.model_copy(update={"scope": _resolved(request.scope, schedule)})
    found.describe(schedule, checked.settings, [])
    found.has_work = bool(tip or found.rows[0]["order"])
    return found


async def _survey_open_run(
    run: Run, found: Survey, request: StoriesRequest, connections: Connections, *, dry_run: bool
) -> Survey:
    if not run.stories:
        raise InputError(f"Run {run.id} has {run.ticket.name} as its ticket. End it with `undraft cancel {run.id}`.")
    found.spec, found.ticket, scope = run.stories.spec, run.ticket, run.stories.spec.scope
    found.notes += [f"Run {run.id} is pinned to {scope}."] if str(scope) else []
    if not dry_run and request.scope in (Scope(), scope):
        return found  # The run itself pauses on whatever is wrong with its files by now.
    mirror = connections.mirror(run.place, await connections.forge(run.place))
    checked = await read_settings(connections, run.place, run.base, merge(run.flags, request.run.flags), needs_ci=False)
    tip = (await mirror.fetch(run.branch))[run.branch]
    seen = recall(connections.store.home.logs(run.id), run.stories.seen)
    schedule = await _schedule_with_edits(found, mirror, tip, checked.base_tip, seen)
    _require_same_scope(run, scope, request.scope, schedule)
    found.describe(schedule, checked.settings, run.stories.finished)
    return found


async def propose_stories(request: StoriesRequest, found: Survey, connections: Connections) -> Proposal:
    proposal = await propose_at(found.place, found.ticket, connections, base=request.run.base, flags=request.run.flags)
    proposal.started = proposal.started.model_copy(update={"spec": found.spec})
    return await propose_from(found.checkout, proposal)


def _locate(request: StoriesRequest, settings: Settings, root: Path) -> Spec:
    source: Literal["stories", "sprint"]
    if (given := request.spec if request.sprint is None else request.sprint) is not None:
        source, path = "stories" if request.sprint is None else "sprint", request.run.folder / given
    elif configured := settings.stories.path:
        path = root / configured
        source = settings.stories.source or ("sprint" if path.name.startswith("sprint-status") else "stories")
    else:
        raise InputError(
            f"{ONE_TICKET} For stories, give --spec FOLDER or --sprint FILE, "
            f"or set `path` under [stories] in a committed {REPOSITORY_FILE}."
        )
    path = (path.parent if source == "stories" and path.name == MANIFEST else path).resolve()
    if root.resolve() not in path.parents or ".git" in path.relative_to(root.resolve()).parts:
        raise InputError(
            f"{path} must lie below {root}, so that it can travel on the branch. Move it into a folder there."
        )
    if source == "stories" and path.is_file():
        raise InputError(
            f"{path} is a file. Give --spec the folder that holds {MANIFEST}, or give a board to --sprint."
        )
    if source == "sprint" and path.is_dir():
        raise InputError(f"{path} is a folder. Give --sprint the board's file, or give a spec folder to --spec.")
    if source == "stories" and request.scope.epic is not None:
        raise InputError("--epic applies to a sprint board, and a spec folder has no epics. Leave it out.")
    return Spec(source=source, path=path.relative_to(root.resolve()).as_posix(), scope=request.scope)


def _ticket(spec: Spec, root: Path) -> Ticket:
    name = Path(spec.path).stem if spec.is_sprint else Path(spec.path).name
    written = decode_leniently(Tree(root).read(f"{spec.path}/SPEC.md") or b"")
    heading = re.search(r"^# +(\S.*)", written, re.MULTILINE)
    title = one_line(heading[1] if heading else f"Stories of {spec.path}", 100)
    return Ticket(name=spec.path, slug=slugify(name), title=title, text=title, digest="stories")


async def _schedule_with_edits(
    found: Survey, mirror: Mirror, tip: str | None, base_tip: str, seen: dict[str, bytes | None]
) -> Schedule:
    """Of the branch, or else the base, once the checkout's edits are merged in."""
    spec = found.spec
    committed = await read_spec(mirror, tip or base_tip, spec)
    contents, conflicts = await merge_edits(await find_edits(found.checkout, spec, mirror, seen), committed)
    if conflicts:
        raise InputError(
            f"Your checkout's {one_line(', '.join(conflicts))} conflicts with the one on the "
            f"{'branch of these stories' if tip else 'base branch'}. Merge that branch, or copy its file."
        )
    if contents:
        found.notes.append(
            f"Your checkout's {spec.folder or spec.path} is new or edited ({count(len(contents), 'file')}). "
            f"It becomes the branch's {'next' if tip else 'first'} commit."
        )
    return Schedule(spec, Snapshot(committed.contents | contents))


def _resolved(scope: Scope, schedule: Schedule) -> Scope:
    """With the story's whole id, which a later edit of the board cannot make ambiguous."""
    if scope.story is None:
        return scope
    story, board = schedule.find(scope.story), schedule.board
    if board and not any(schedule.remaining()):
        raise InputError(
            f"{board.place(story.id)}: {story.id} is {board.status(story.id)}. "
            "Only backlog and ready-for-dev stories start; set it to one of those."
        )
    return scope.model_copy(update={"story": story.id})


def _require_same_scope(run: Run, pinned: Scope, given: Scope, schedule: Schedule) -> None:
    named = given.model_copy(update={"story": given.story and schedule.find(given.story).id})
    if any(getattr(pinned, name) != value for name, value in named.model_dump(exclude_defaults=True).items()):
        raise InputError(
            f"Run {run.id} is open for {run.ticket.name}, and keeps its scope: {str(pinned) or 'all stories'}. "
            f"Leave out {given} to continue it. For a new scope, first merge it or `undraft cancel {run.id}`."
        )
