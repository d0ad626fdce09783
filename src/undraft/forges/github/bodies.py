"""The text of a post as GitHub holds it: our marker, then a body that fits."""

import re
from urllib.parse import quote, unquote

from undraft.rules.text import one_line, storable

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
    text = storable(text).rstrip()
    if len(text) <= BODY_LIMIT:
        return text
    kept = text[: BODY_LIMIT - len(_CUT_NOTICE)]
    # An HTML comment left open would hide the notice.
    if (opened := kept.rfind("<!--")) > kept.rfind("-->"):
        kept = kept[:opened]
    return kept + _CUT_NOTICE


def fit_title(text: str) -> str:
    return one_line(storable(text), _TITLE_LIMIT)
