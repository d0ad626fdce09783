"""The text of a post as GitHub holds it: our marker, then a body that fits."""

import re
from urllib.parse import quote, unquote

BODY_LIMIT = 65_536
_TITLE_LIMIT = 256
_CUT_NOTICE = f"\n\n… *(cut here: GitHub takes at most {BODY_LIMIT:,} characters)*"
_MARKER = re.compile(r"<!-- undraft:(\S*) -->(?:\r?\n)?")


def mark(key: str, body: str) -> str:
    return fit_body(f"<!-- undraft:{quote(key, safe=':/')} -->\n{body}")


def unmark(text: str) -> tuple[str | None, str]:
    """The key and the body. Only a marker at the very start counts, so that quoting our post does not copy it."""
    match = _MARKER.match(text)
    return (unquote(match[1]), text[match.end() :]) if match else (None, text)


def fit_body(text: str) -> str:
    text = _sendable(text).rstrip()
    if len(text) <= BODY_LIMIT:
        return text
    kept = text[: BODY_LIMIT - len(_CUT_NOTICE)]
    # An HTML comment left open would hide the notice.
    if (opened := kept.rfind("<!--")) > kept.rfind("-->"):
        kept = kept[:opened]
    return kept + _CUT_NOTICE


def fit_title(text: str) -> str:
    title = " ".join(_sendable(text).split())
    return title if len(title) <= _TITLE_LIMIT else f"{title[: _TITLE_LIMIT - 1]}…"


def _sendable(text: str) -> str:
    """Logs and file names can hold NUL, and bytes that are not UTF-8."""
    return text.replace("\0", "").encode(errors="replace").decode()
