"""The forms. They work as plain HTML; the page's script sends the same fields and stays where it is."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from undraft.engine.connections import Connections
from undraft.operations.dashboard.choices import Word, say
from undraft.operations.switch import set_switch
from undraft.rules.remarks import MAX_REMARK_CHARACTERS
from undraft.store.journal import Journal
from undraft.web.bodies import read_body
from undraft.web.pages import require_run

# A character is up to four bytes, and a byte is spelt with three.
_LARGEST_FORM = 12 * MAX_REMARK_CHARACTERS + 1024
_DONE: dict[Word, str] = {
    "approve": "Approved.",
    "reply": "Sent.",
    "resume": "Resuming.",
    "resolve": "Resolved.",
    "cancel": "Cancelling.",
}


@dataclass(frozen=True)
class Words:
    connections: Connections
    base: str
    on_word: Callable[[str], None]

    async def speak(self, request: Request) -> Response:
        store, run_id, word = self.connections.store, request.path_params["run"], request.path_params["word"]
        form = await _read_form(request)
        request.state.typed = text = form.get("text", "").replace("\r\n", "\n")
        seen = form.get("seen", "")
        if word not in _DONE or not (seen.isdecimal() and len(seen) < 10):
            raise HTTPException(400, "That is not one of the dashboard's forms. Reload the page.")
        require_run(store, run_id)
        await say(Journal(store, run_id), self.connections, word, seen=int(seen), text=text)
        self.on_word(run_id)
        return _done(request, _DONE[word], f"{self.base}/runs/{quote(run_id)}")

    async def switch(self, request: Request) -> Response:
        if (paused := (await _read_form(request)).get("paused")) not in ("yes", "no"):
            raise HTTPException(400, "That is not one of the dashboard's forms. Reload the page.")
        set_switch(self.connections.store, paused == "yes")
        return _done(request, "Everything is paused." if paused == "yes" else "Running again.", f"{self.base}/")


def wants_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"


def _done(request: Request, message: str, page: str) -> Response:
    return JSONResponse({"message": message}) if wants_json(request) else RedirectResponse(page, 303)


async def _read_form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await read_body(request, _LARGEST_FORM)).decode(errors="replace")))
