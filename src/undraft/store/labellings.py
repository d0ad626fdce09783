"""Each labelling of an issue is answered once, with a run or with the reason that there is none."""

from contextlib import suppress
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from undraft.store.store import Store
from undraft.store.tables import labellings


@dataclass(frozen=True)
class Labelling:
    repository: str
    issue: int
    at: float

    @property
    def insert(self) -> sa.Insert:
        return sa.insert(labellings).values(asdict(self))

    def is_answered(self, store: Store) -> bool:
        return bool(store.read(sa.select(labellings).filter_by(**asdict(self))))

    def note_answered(self, store: Store) -> None:
        with suppress(sa.exc.IntegrityError):
            store.write(self.insert)
