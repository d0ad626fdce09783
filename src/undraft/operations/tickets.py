"""Reading the ticket that a person names."""

from pathlib import Path

from undraft.forges.forge import Forge
from undraft.forges.github.address import parse_reference
from undraft.rules.decoding import decode
from undraft.rules.errors import InputError, NotFoundError
from undraft.rules.pulls import Issue
from undraft.rules.tickets import MAX_TICKET_CHARACTERS, Place, Ticket
from undraft.workspace.held import held_secrets


def issue_number(argument: str, place: Place) -> int | None:
    """None when the argument does not name an issue."""
    if not (reference := parse_reference(argument.strip())):
        return None
    repository, number = reference
    if repository and place.forge == "github" and repository.key != place.repository:
        raise InputError(
            f"{argument} belongs to {repository.slug}, but this repository's origin is {place.name}. "
            f"Run it from a clone of {repository.slug}."
        )
    return number


async def read_issue(forge: Forge, place: Place, number: int) -> Issue:
    try:
        return await forge.issue(number)
    except NotFoundError as error:
        raise InputError(f"Cannot read issue {number} of {place.name}: {error}") from error


def file_ticket_name(path: Path, root: Path) -> str:
    path = path.resolve()
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def read_file_ticket(path: Path, root: Path) -> Ticket:
    try:
        with path.open("rb") as file:
            content = file.read(4 * MAX_TICKET_CHARACTERS + 4)
    except OSError as error:
        raise InputError(
            f"Cannot read the ticket {path}: {error.strerror}. "
            "Give an issue's number or link, a Markdown file, or -m TEXT."
        ) from error
    if len(content) > 4 * MAX_TICKET_CHARACTERS:
        raise InputError(f"{path} is longer than {MAX_TICKET_CHARACTERS:,} characters. Split it into smaller tickets.")
    return Ticket.from_markdown(file_ticket_name(path, root), path.stem, held_secrets()(decode(str(path), content)))
