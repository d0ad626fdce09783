"""Reading agents' logs as they grow."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from undraft.rules.events import CallStarted
from undraft.rules.run import Run

_CHUNK = 1 << 16


@dataclass
class LogReader:
    offsets: dict[int, int] = field(default_factory=dict)

    def read_new(self, run: Run) -> Iterator[tuple[CallStarted, str]]:
        """What each call has written since the last read, in whole lines."""
        for number, call in run.calls.items():
            log = Path(call.started.log)
            if log.exists():
                with log.open("rb") as file:
                    file.seek(self.offsets.get(number, 0))
                    while chunk := file.read(_CHUNK) + file.readline(_CHUNK):
                        self.offsets[number] = file.tell()
                        yield call.started, chunk.decode(errors="replace")
            elif call.ended_at and number not in self.offsets:
                self.offsets[number] = 0
                yield call.started, "This log is on the machine that made the call, or was pruned.\n"
