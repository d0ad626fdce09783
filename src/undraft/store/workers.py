"""The servers that are running, and the repositories that each works on."""

import sqlalchemy as sa

from undraft.store.leases import is_held
from undraft.store.store import Store
from undraft.store.tables import workers


def served_repositories(store: Store) -> set[str]:
    now = store.clock.now()
    return {name for row in store.read(sa.select(workers)) if is_held(row, now) for name in row.repositories}
