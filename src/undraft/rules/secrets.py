"""What counts as a secret, and how it is taken out of text."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

from undraft.rules.record import Record

MASK = "[redacted]"
# Masking anything shorter would shred ordinary text, and show the secret by where the masks fall.
SHORTEST = 6

# Each starts with a literal, which `re` finds quickly, and none can rescan a long run of text.
_KEY_SHAPES = [
    (kind, re.compile(pattern, re.ASCII))
    for kind, pattern in (
        ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{36,}"),
        ("a GitHub token", r"github_pat_\w{40,}"),
        ("a GitLab token", r"glpat-[\w-]{20,}"),
        ("a model API key", r"sk-(?<![A-Za-z0-9]sk-)(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{40,})"),
        ("an AWS access key", r"A[KS]IA(?<![A-Z0-9]{5})(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
        ("a Google API key", r"AIza(?<![\w+/]{5})[\w-]{35}(?![\w+/-])"),
        ("a Slack token", r"xox[abeprs]-\d[A-Za-z0-9-]{20,}"),
        ("a Slack webhook", r"hooks\.slack\.com/services/T\w{8,12}/B\w{8,12}/\w{20,}"),
        ("a Stripe key", r"sk_live_[A-Za-z0-9]{20,}"),
        ("a Stripe key", r"rk_live_[A-Za-z0-9]{20,}"),
        ("an npm token", r"npm_[A-Za-z0-9]{36,}"),
        ("a PyPI token", r"pypi-AgE[\w-]{50,}"),
        (
            "a private key",
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]){0,80}+"
            r"(?:[A-Za-z-]{4,12}: [^\n\\]{1,80}+(?:\s|\\[rn]){1,80}+){0,4}+"
            r"(?:[A-Za-z0-9+/=]{40,}+(?:\s|\\[rn]){0,80}+)++"
            r"(?:[A-Za-z0-9+/=\s\\]{0,160}+-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?",
        ),
    )
]
_SECRET_NAME = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|authorization|(?:api|access|private|secret)_?key)(?![a-z])"
    r"|(?<![a-z])(?:key|pass|pat|auth|dsn|salt|webhook)(?![a-z])",
    re.IGNORECASE,
)
_NAME_OF_A_SETTING = re.compile(
    r"[_.-](?:file|path|dir|name|type|mode|method|host|user|sock|header)$|^env_key$", re.IGNORECASE
)
_SCHEME = re.compile(r"^(?:Bearer|Basic|Token) +(?=\S{12})", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,200}+:([^\s/@]{1,500}+)@")
_ASSIGNMENT = re.compile(
    # An opening brace is not a value: on one line of JSON it would swallow the first name inside.
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[=:][ \t]*+(?:"([^"\n]*+)"|'([^'\n]*+)'|(?!\[?\{")([^\s,;]++))"""
)
_WORD_OR_REFERENCE = re.compile(r"[A-Za-z_.-]{0,11}|\d{0,11}|\$\{?\w+\}?|<.*>|[\w.]+[(\[].*")


class Withheld(Record):
    """A file that was left out of a push."""

    path: str
    reason: str
    is_lacking: bool = False
    """The change needs it, unlike a file that the agent has since cleaned or one that `build.copy` brought."""


class Scrubber:
    """Masks the secrets that it holds, and anything shaped like a well-known key."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._held: frozenset[str] = frozenset()
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str) -> None:
        secret = secret.strip()
        if len(secret) >= SHORTEST:
            # Replaced, not changed in place: another thread may be scrubbing.
            self._held |= frozenset(_spellings(secret))

    def update(self, other: "Scrubber") -> None:
        self._held |= other._held

    def find(self, text: str) -> Iterator[tuple[str, int, int]]:
        """The kind, start and end of each secret in the text. They may overlap."""
        for secret in self._held:
            start = text.find(secret)
            while start >= 0:
                yield "a secret that Undraft holds", start, start + len(secret)
                start = text.find(secret, start + len(secret))
        for kind, shape in _KEY_SHAPES:
            for match in shape.finditer(text):
                yield kind, *match.span()

    def __call__(self, text: str) -> str:
        pieces, done = [], 0
        for start, end in sorted((start, end) for _, start, end in self.find(text)):
            if start >= done:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*pieces, text[done:]])


def _spellings(secret: str) -> Iterator[str]:
    """The secret as it appears in plain text, JSON, a URL, base64, and a log that is scrubbed line by line."""
    raw = secret.encode(errors="surrogateescape")
    yield from (secret, json.dumps(secret)[1:-1], quote(raw, safe=""))
    yield from (line.strip() for line in secret.splitlines() if len(line.strip()) >= 20 and "-----" not in line)
    if len(raw) >= 12:
        # Base64 spells a text in one of three ways, by its offset in what surrounds it.
        for offset in range(3):
            whole_groups = raw[offset : len(raw) - (len(raw) - offset) % 3]
            yield base64.b64encode(whole_groups).decode()


def secrets_in_variable(name: str, value: str) -> list[str]:
    """What to hold of one named value: all of it if the name says so, and any password in a URL."""
    found = _url_passwords(value)
    named_secret = _SECRET_NAME.search(name) and not _NAME_OF_A_SETTING.search(name)
    is_path = re.fullmatch(r"[~.]?(?:/[a-z_.-][\w.-]*)+", value)
    if named_secret and len(value) >= 8 and not is_path:
        found += dict.fromkeys([value, _SCHEME.sub("", value)])
    if name.lower().endswith("headers"):
        for header, _, content in (line.partition(":") for line in re.split(r"\n|\\n", value)):
            found += secrets_in_variable(header, content.strip())
    return found


def secrets_in_file(text: str) -> list[str]:
    """The values that look secret in a `.env`, JSON, YAML, TOML or INI file, or in a file that is one bare key."""
    found = _url_passwords(text)
    for name, *spellings in _ASSIGNMENT.findall(text):
        value = "".join(spellings)
        if not _WORD_OR_REFERENCE.fullmatch(value):
            found += secrets_in_variable(name, value)
    if re.fullmatch(r"[\w+/-]{20,}={0,2}", text.strip()):
        found.append(text.strip())
    return list(dict.fromkeys(found))


def _url_passwords(text: str) -> list[str]:
    # A password such as `postgres` is also an ordinary word, so it is held only with its punctuation.
    return [
        spelling
        for password in _URL_PASSWORD.findall(text)
        for spelling in ([f":{password}@"] if _WORD_OR_REFERENCE.fullmatch(password) else [password, unquote(password)])
    ]
