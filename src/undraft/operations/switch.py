"""The one switch that pauses everything. Each run stops before its next action, and no issue is picked up."""

import sqlalchemy as sa

from undraft.rules.decide import SWITCH
from undraft.store.agenda import cue
from undraft.store.store import Store
from undraft.store.tables import pauses, runs

_NEVER = 2**33
_REASON = "everything is paused; continue with `undraft pause --off`"


def set_switch(store: Store, paused: bool) -> None:
    if paused:
        store.upsert(pauses, cause=SWITCH, reason=_REASON, until=_NEVER, strikes=0)
    elif store.write(sa.delete(pauses).where(pauses.c.cause == SWITCH)):
        # A paused run that had failed shows as working, and one that is held may be about to pause.
        cue(store, runs.c.state.in_(["paused", "working"]) | runs.c.holder.is_not(None))


def is_switched_off(store: Store) -> bool:
    return SWITCH in store.pauses()
