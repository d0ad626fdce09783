"""Text that we did not write, made fit to post, store and print."""

import re

_BREAK = "\u200b"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOURS = re.compile(r"\x1b\[[0-?]{0,40}[ -/]?[@-~]")
# Code spans get no exemption: telling them apart would have to agree with the forge's Markdown parser in every corner.
_LIVE = re.compile(
    r"""
      @(?=[^\s\u200b])                      # a mention
    | <(?=[a-z/!?])                         # HTML, which covers images and our markers
    | !(?=\[)                               # an image, which the reader's browser would fetch
    | &(?=\#?\w{1,32};)                     # an entity, which could spell a mention
    | /(?=undraft[ \t]+[a-z])               # a command to Undraft
    | (?<![a-z])(?:c(?=lose)|f(?=ix)|r(?=esolve))
      (?=[a-z]{2,7}[\W_]{1,80}?\S{0,200}?(?:\#|gh-|/issues/|/pull/)\d)    # a keyword that closes an issue
    """,
    re.IGNORECASE | re.VERBOSE,
)


def defuse(text: str) -> str:
    """Break, with a zero-width space, everything that a forge would act on. The text reads the same."""
    return _LIVE.sub(rf"\g<0>{_BREAK}", text)


def restore(text: str) -> str:
    """Undo `defuse`, so that an agent which copies code from a post gets no invisible characters."""
    return text.replace(_BREAK, "")


def clip(text: str, limit: int) -> str:
    """The start of a long text, saying how much is missing."""
    return text if len(text) <= limit else f"{text[:limit]} [{len(text) - limit} more characters cut]"


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def uncoloured(text: str) -> str:
    """Without a terminal's escape sequences. Do this before scrubbing, since they can split a secret."""
    return _COLOURS.sub("", text)


def printable(text: str) -> str:
    """Without the control characters that could steer a terminal."""
    return _CONTROLS.sub("", text)


def plain(text: str, limit: int = 2000) -> str:
    """Text that can neither start a new line nor steer a terminal."""
    return one_line(" ".join(map(printable, text.split())), limit)


def storable(text: str) -> str:
    """JSON, logs and file names can hold a NUL or half a surrogate pair. Git, Postgres and UTF-8 cannot."""
    return text.replace("\0", "").encode(errors="replace").decode()


def count(amount: int, noun: str) -> str:
    return f"{amount} {noun}{'' if amount == 1 else 's'}"
