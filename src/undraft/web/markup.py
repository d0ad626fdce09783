"""Text that we did not write, as HTML that can do nothing."""

import re
from functools import lru_cache

from markdown_it import MarkdownIt
from markupsafe import Markup

from undraft.rules.text import printable

_LONGEST_MARKDOWN = 50_000


def web_link(url: str | None) -> str | None:
    """The URL if it leads to a web page. The local forge's is a branch, and a check's is whatever its author chose."""
    return url if url and re.match(r"https?://", url, re.IGNORECASE) else None


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(web_link(url))


# A link's definition is never displayed, so it could hide words from the person who approves them.
_PARSER = _Parser("js-default").disable(["image", "reference"])


def verbatim(text: str) -> Markup:
    return Markup('<p class="verbatim">{}</p>').format(printable(text))


@lru_cache(maxsize=128)
def markdown(text: str) -> Markup:
    if len(text) > _LONGEST_MARKDOWN:
        return verbatim(text)
    tokens = _PARSER.parse(printable(text))
    for token in tokens:
        token.attrs.pop("style", None)  # A table's alignment, which the Content-Security-Policy would refuse.
        if token.tag in ("h1", "h2", "h3"):
            token.tag = "h4"
        for link in (child for child in token.children or () if child.type == "link_open"):
            link.attrs |= {"rel": "noreferrer", "target": "_blank"}
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def sentence(text: str) -> Markup:
    """One of our reasons, which may quote anyone. Only its `commands` are marked up."""
    # A first word such as `fixing` gets a capital; a name or a commit does not.
    parts = re.split(r"`([^`\n]+)`", re.sub(r"\A[a-z](?=[a-z]*\s)", lambda first: first[0].upper(), printable(text)))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))
