"""The pages. They read only the store, in worker threads, so that a slow one never holds up a run."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response

from undraft.operations.dashboard.board import (
    EVERY_RUN,
    GROUPS,
    Listing,
    board_stamp,
    read_board,
    read_listing,
    run_stamp,
)
from undraft.operations.dashboard.choices import choices_for
from undraft.operations.dashboard.costs import calls_so_far, cost_so_far, read_spending
from undraft.operations.dashboard.history import rounds_of, spans_of
from undraft.operations.dashboard.log_tail import read_tail
from undraft.operations.summaries import list_runs
from undraft.operations.switch import is_switched_off
from undraft.rules.decide import SWITCH
from undraft.rules.report import blockers, list_stories, reason, shown_at_gate
from undraft.rules.run import Run
from undraft.rules.timeline import describe
from undraft.store.journal import Journal
from undraft.store.store import Store
from undraft.store.tables import runs
from undraft.web.charts import draw_costs, draw_lanes
from undraft.web.render import TEMPLATES

_ON_THE_BOARD, _ON_A_PAGE = 8, 25
_PERIODS = (7, 30, 90)
_LONGEST_SEARCH = 200
_NO_LOG = "This log is on the machine that made the call, or was pruned."


class Pages:
    def __init__(self, store: Store, base: str) -> None:
        self.store, self.base = store, base
        # Remembered, so that following a log reads no journal.
        self._log_of = lru_cache(maxsize=64)(partial(_log_of, store))
        # Compiling these takes several times as long as showing them, so the first visitor should not wait for it.
        for name in ("document.html", "frame.html", "parts.html", "board.html"):
            TEMPLATES.get_template(name)

    def board(self, request: Request) -> Response:
        def read() -> dict[str, Any]:
            listings = read_board(self.store, _ON_THE_BOARD)
            return {
                "listings": listings,
                "cards": self._cards(listings[0]),
                "today": read_spending(self.store, 1).total,
            }

        return self._page(request, "board.html", read)

    def listing(self, request: Request) -> Response:
        groups = {group.name: group for group in (EVERY_RUN, *GROUPS)}
        group, search = groups.get(request.query_params.get("group", "all")), request.query_params.get("q", "")
        page = _number(request, "page", 1)
        if not group or not page:
            raise HTTPException(404, "There is no such list.")
        if len(search) > _LONGEST_SEARCH or "\0" in search:
            raise HTTPException(400, f"Search for plain text of {_LONGEST_SEARCH} characters at most.")

        def read() -> dict[str, Any]:
            listing = read_listing(self.store, group, search.split(), skip=(page - 1) * _ON_A_PAGE, size=_ON_A_PAGE)
            place = {
                "groups": groups.values(),
                "search": search,
                "page": page,
                "pages": -(-listing.total // _ON_A_PAGE),
            }
            return place | {"listing": listing, "cards": self._cards(listing) if group is GROUPS[0] else None}

        return self._page(request, "list.html", read)

    def run(self, request: Request) -> Response:
        run_id = request.path_params["run"]
        length, is_in_motion = require_run(self.store, run_id)

        def read() -> dict[str, Any]:
            run = Journal(self.store, run_id).run
            [summary] = list_runs(self.store, runs.c.id == run_id)
            calls, spans = calls_so_far(self.store, run), spans_of(run, self.store.clock.now())
            running = [call for call in calls if call.ended_at is None]
            call = run.calls.get(_number(request, "call", 0)) or next(iter(running or reversed(calls)), None)
            return {
                "card": _card(run, summary),
                "spans": spans,
                "lanes": draw_lanes(spans),
                "rounds": rounds_of(run),
                "stories": list_stories(run),
                "calls": calls,
                "cost": cost_so_far(calls),
                "call": call,
                "tail": call and read_tail(Path(call.started.log)),
                "no_log": _NO_LOG,
                "journal": [(event.at, text) for event in run.events if (text := describe(event))],
            }

        # While a run moves, its picture and its cost grow with no new event.
        return self._page(request, "run.html", read, stamp=length, seconds=10 if is_in_motion else 60)

    def costs(self, request: Request) -> Response:
        if (days := _number(request, "days", 30)) not in _PERIODS:
            raise HTTPException(400, f"The period is one of {', '.join(map(str, _PERIODS))} days.")

        def read() -> dict[str, Any]:
            spending = read_spending(self.store, days)
            return {"spending": spending, "chart": draw_costs(spending), "days": days, "periods": _PERIODS}

        return self._page(request, "costs.html", read)

    def log(self, request: Request) -> Response:
        """All of it as text, or with `after`, what is new."""
        log = self._log_of(request.path_params["run"], request.path_params["call"])
        if not (tail := read_tail(log, _number(request, "after", 0))):
            raise HTTPException(404, _NO_LOG)
        if "after" in request.query_params:
            return JSONResponse(asdict(tail))
        return FileResponse(log, media_type="text/plain")

    def _cards(self, listing: Listing) -> list[dict[str, Any]]:
        return [_card(Journal(self.store, summary["id"]).run, summary) for summary in listing.runs]

    def _page(
        self, request: Request, name: str, read: Callable[[], dict[str, Any]], *, stamp: int = 0, seconds: int = 60
    ) -> Response:
        """An open page asks again every second. Until the stamp differs or `seconds` pass, nothing more is read."""
        store, now = self.store, self.store.clock.now()
        is_off = is_switched_off(store)
        version = repr((stamp or board_stamp(store), is_off, now // seconds))
        etag = f'"{hashlib.sha256(version.encode()).hexdigest()[:16]}"'
        # A proxy that compresses marks the tag as weak.
        if request.headers.get("if-none-match", "").removeprefix("W/") == etag:
            return Response(status_code=304, headers={"ETag": etag})
        pauses = [pause for pause in store.pauses().values() if pause.until > now and pause.cause != SWITCH]
        frame = {"base": self.base, "now": now, "etag": etag, "is_off": is_off, "pauses": pauses}
        return HTMLResponse(TEMPLATES.get_template(name).render(frame | read()), headers={"ETag": etag})


def require_run(store: Store, run_id: str) -> tuple[int, bool]:
    if not run_id.isprintable() or not (stamp := run_stamp(store, run_id)):
        raise HTTPException(404, "There is no such run. It may have been pruned.")
    return stamp


def _log_of(store: Store, run_id: str, number: int) -> Path:
    require_run(store, run_id)
    if not (call := Journal(store, run_id).run.calls.get(number)):
        raise HTTPException(404, "The run has made no such call.")
    return Path(call.started.log)


def _card(run: Run, summary: dict[str, Any]) -> dict[str, Any]:
    """All that a choice rests on comes from one reading of the journal, whose length goes into the form."""
    is_current = summary["length"] == len(run.events)
    return {
        "run": run,
        "summary": summary,
        "reason": summary["reason"] if is_current else reason(run),
        "seen": len(run.events),
        "gate": run.parked.gate if run.parked and run.state == "needs_you" else None,
        "shown": shown_at_gate(run) if run.state == "needs_you" else None,
        "blockers": blockers(run),
        "choices": choices_for(run),
    }


def _number(request: Request, name: str, default: int) -> int:
    text = request.query_params.get(name, str(default))
    if not (text.isascii() and text.isdigit() and len(text) <= 12):
        raise HTTPException(400, f"`{name}` must be a whole number.")
    return int(text)
