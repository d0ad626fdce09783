"""What a run is asked to do, and where."""

import hashlib
import re
from collections.abc import Callable, Iterator
from itertools import count
from typing import Literal, Self

from undraft.rules.errors import InputError
from undraft.rules.pulls import Issue
from undraft.rules.record import Record

MAX_TICKET_CHARACTERS = 300_000
_TITLE_LENGTH = 100
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?:[\w-]+:.*\n)(?:.*\n)*?---[ \t]*(?:\n|\Z)")
_HIDDEN = re.compile(r"<!--.*?-->", re.DOTALL)
_COMMAND_WORDS = re.compile(r"\A/undraft(?:[ \t]+reply\b:?|.*)", re.IGNORECASE)
"""A reply's text is part of the ticket, and so are the lines after any other command."""
_NOT_HTML = ("inline", "fence", "code_block")
_CODE_SPAN_OR_HIDDEN = re.compile(rf"(?<![`\\])((`{{1,5}})[^`\n]+\2)(?!`)|{_HIDDEN.pattern}", re.DOTALL)


class Place(Record):
    """The repository that a run works on."""

    forge: Literal["github", "local"]
    repository: str
    """`HOST/OWNER/NAME`, or a path on the local forge."""
    checkout: str | None = None

    @property
    def name(self) -> str:
        return self.repository if self.forge == "local" else self.repository.split("/", 1)[1]

    @property
    def host(self) -> str:
        return "local" if self.forge == "local" else self.repository.split("/", 1)[0]


class Ticket(Record):
    name: str
    """What people call it, and what makes it the same ticket next time: `o/r#42`, or a file's path."""
    slug: str
    title: str
    text: str
    number: int | None = None
    url: str | None = None
    digest: str
    """Of the text that its author can edit, which leaves out comments."""
    edited_at: float | None = None

    @classmethod
    def from_issue(cls, repository: str, issue: Issue) -> Self:
        parts = [f"# {issue.title}", visible(issue.body)]
        digest = _digest("\n".join(parts))
        parts += [
            f"## Comment by {comment.author.login}\n\n{text}"
            for comment in issue.comments
            if comment.is_trusted and (text := _COMMAND_WORDS.sub("", visible(comment.body)).strip())
        ]
        name = f"{repository}#{issue.number}"
        return cls(
            name=name,
            slug=f"issue-{issue.number}",
            title=issue.title,
            text=_within_limit(name, "\n\n".join(filter(None, parts))),
            number=issue.number,
            url=issue.url,
            digest=digest,
            edited_at=issue.edits[-1].at if issue.edits else None,
        )

    @classmethod
    def from_markdown(cls, name: str, stem: str, markdown: str) -> Self:
        text = visible(_within_limit(name, markdown))
        if not text:
            raise InputError(f"{name} is empty. Write in it what should change.")
        return cls(name=name, slug=slugify(stem), title=_title(text), text=text, digest=_digest(text))

    @classmethod
    def from_message(cls, message: str) -> Self:
        ticket = cls.from_markdown("The message", "", message)
        slug = f"{slugify(ticket.title)[:32].strip('-.')}-{ticket.digest[:6]}"
        return ticket.model_copy(update={"name": slug, "slug": slug})

    def scrubbed(self, scrub: Callable[[str], str]) -> Self:
        return self.model_copy(update={"title": scrub(self.title), "text": scrub(self.text)})

    def branches(self) -> Iterator[str]:
        yield f"undraft/{self.slug}"
        yield from (f"undraft/{self.slug}-{number}" for number in count(2))


def slugify(text: str) -> str:
    """A name that git accepts in a branch, in whatever script it was written."""
    slug = re.sub(r"(?:[\x00-,/:-@\[-^`{-\x7f\s]|\.{2,})+", "-", text)[:60]
    return re.sub(r"-+|\.(?=lock[-.]*$)", "-", slug).strip("-.") or "ticket"


def visible(markdown: str) -> str:
    """The text without HTML comments, which whoever vouched for it could not see. In code they do show, and stay."""
    text = markdown.replace("\r\n", "\n").replace("\r", "\n")
    if "<!--" not in text:
        return text.strip()
    from markdown_it import MarkdownIt

    lines, kept, done = text.split("\n"), [], 0
    tokens = MarkdownIt().parse(text)
    blocks = [(token.map[0], token.map[1], token.type) for token in tokens if token.map and token.type in _NOT_HTML]
    for start, end, kind in [*blocks, (len(lines), len(lines), "fence")]:
        html, block = "\n".join(lines[done:start]), "\n".join(lines[start:end])
        shown, unclosed, _ = _HIDDEN.sub("", html).partition("<!--")
        kept += [shown] if start > done else []
        if unclosed:
            break  # In HTML it hides the rest of the page; in a paragraph it is only text.
        kept.append(_CODE_SPAN_OR_HIDDEN.sub(lambda found: found[1] or "", block) if kind == "inline" else block)
        done = end
    return "\n".join(kept).strip()


def _title(text: str) -> str:
    front_matter = _FRONT_MATTER.match(text)
    named = front_matter and re.search(r"^title:[ \t]*[\"']?(.+?)[\"']?[ \t]*$", front_matter[0], re.MULTILINE)
    body = text[front_matter.end() :] if front_matter else text
    first_line = named[1] if named else (body.strip() or text).split("\n", 1)[0]
    title = " ".join(re.sub(r"^#+\s*|\s+#+\s*$", "", first_line[:1000]).split()) or "Untitled ticket"
    return title if len(title) <= _TITLE_LENGTH else title[: _TITLE_LENGTH - 1] + "…"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _within_limit(name: str, text: str) -> str:
    if len(text) > MAX_TICKET_CHARACTERS:
        raise InputError(f"{name} is longer than {MAX_TICKET_CHARACTERS:,} characters. Split it into smaller tickets.")
    return text
