"""A person's word from the terminal or the dashboard. It is only journaled here; the run's holder acts on it."""

import uuid
from collections.abc import Callable, Sequence

from undraft.actions.catch_up import hear
from undraft.engine.connections import Connections
from undraft.operations.preflight import preflight
from undraft.rules import events as e
from undraft.rules.commands import carry_out
from undraft.rules.decide import SWITCH
from undraft.rules.errors import InputError
from undraft.rules.remarks import MAX_REMARK_CHARACTERS, Remark, RemarkKind
from undraft.rules.run import Run
from undraft.store import agenda
from undraft.store.journal import Journal
from undraft.store.leases import is_held
from undraft.store.tables import runs
from undraft.workspace.held import held_secrets

_YOU = "the operator"


def approve(journal: Journal, *, seen: int | None = None) -> None:
    """`seen` is the journal's length when the person read it, if that was a while ago."""
    run = journal.run
    is_about_head = run.head and not (run.shown and run.shown.gate in e.GATES_OF_THEIR_OWN)

    def check(current: Run) -> None:
        if not current.is_at_rest:
            raise InputError(f"Run {run.id} is {current.state} and shows no gate. Approve it once it needs you.")
        _require_unchanged(current, seen)

    _say(journal, "approve", commit=run.head.commit if run.head and is_about_head else None, also_check=check)


def reply(journal: Journal, text: str) -> None:
    _say(journal, "reply", text=text)


def resolve(journal: Journal, note: str = "", *, seen: int | None = None) -> None:
    """Re-arm the story that blocks the run."""
    _say(journal, "resolve", text=note, also_check=lambda run: _require_unchanged(run, seen))


def cancel(journal: Journal) -> None:
    if not journal.run.is_ending:
        journal.append(e.Stopping(ending="cancelled", reason=f"cancelled by {_YOU}"))


async def resume(
    journal: Journal, connections: Connections, released: Sequence[str] = (), *, seen: int | None = None
) -> None:
    run = journal.run
    _require_open(run)
    _require_unchanged(run, seen)
    withheld = [file.path for file in run.withheld]
    if unknown := [path for path in released if path not in withheld]:
        raise InputError(f"{unknown[0]} was not left out of the push. Left out: {', '.join(withheld) or 'nothing'}.")
    checked = await preflight(connections, run.place, run.base, run.flags)
    if is_at_gate := bool(run.shown and run.is_at_rest):
        await hear(await connections.context(journal))
    # What people have said at the gate meanwhile must still find it there, so this waits its turn behind them.
    is_behind = is_at_gate and bool(run.inbox) and not run.unit.cap
    resumed = e.Resumed(settings=checked.settings, flags=run.flags, passes_gate=not is_behind, released=tuple(released))
    look_afresh(journal, resumed, seen=seen, then=[e.Heard(remarks=(_remark(journal, "resume"),))] if is_behind else [])


def look_afresh(journal: Journal, resumed: e.Resumed, *, seen: int | None = None, then: Sequence[e.Event] = ()) -> None:
    """A run that another process is busy with is left to it."""
    store, run = journal.store, journal.run
    if run.pause and run.pause.cause != SWITCH:
        store.end_pause(run.pause.cause, if_until=run.pause.until)
        agenda.wake_paused(store)
    [row] = store.runs(runs.c.id == run.id)
    if then or run.is_at_rest or run.pause or not is_held(row, store.clock.now()):
        # Continuing after a crash is not an answer to a gate that the person has yet to see.
        resumed = resumed.model_copy(update={"passes_gate": resumed.passes_gate and run.is_at_rest})
        journal.append(resumed, *then, check=lambda current: _require_unchanged(current, seen))


def _say(
    journal: Journal,
    kind: RemarkKind,
    *,
    text: str = "",
    commit: str | None = None,
    also_check: Callable[[Run], None] = lambda _: None,
) -> None:
    if len(text) > MAX_REMARK_CHARACTERS:
        raise InputError(f"A reply or a note can have {MAX_REMARK_CHARACTERS:,} characters at most.")
    remark = _remark(journal, kind, held_secrets()(text), commit)

    def check(run: Run) -> None:
        _require_open(run)
        also_check(run)
        carry_out(run, remark)

    journal.append(e.Heard(remarks=(remark,)), check=check)


def _remark(journal: Journal, kind: RemarkKind, text: str = "", commit: str | None = None) -> Remark:
    now = journal.store.clock.now()
    return Remark(id=uuid.uuid4().hex, kind=kind, by=_YOU, text=text, commit=commit, means_head=bool(commit), at=now)


def _require_unchanged(run: Run, seen: int | None) -> None:
    if seen is not None and len(run.events) != seen:
        raise InputError(f"Run {run.id} has moved on since you looked. Look at it again first.")


def _require_open(run: Run) -> None:
    if run.is_ending and run.stopping:
        raise InputError(f"Run {run.id} is {run.stopping.ending}. Start a new one with `undraft run`.")
