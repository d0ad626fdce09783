"""Starting a run, or continuing the one that a ticket already has. `propose` checks; only `begin` writes."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path

from undraft.engine.connections import Connections
from undraft.engine.foreground import drive
from undraft.forges.forge import Forge
from undraft.operations.answer import look_afresh
from undraft.operations.places import place_of, require_checkout
from undraft.operations.preflight import Preflight, preflight
from undraft.operations.prune import prune
from undraft.operations.tickets import issue_number, read_file_ticket, read_issue
from undraft.rules import events as e
from undraft.rules.errors import InputError
from undraft.rules.layers import REPOSITORY_FILE, Layer, merge
from undraft.rules.pulls import Issue, PullRequest
from undraft.rules.remarks import Inheritance, already_settled, before_the_run
from undraft.rules.text import one_line
from undraft.rules.tickets import Place, Ticket
from undraft.store.journal import Journal
from undraft.store.store import Store
from undraft.store.tables import runs
from undraft.workspace.checkout import Checkout

ONE_TICKET = "Give one ticket: an issue's number or link, a Markdown file, or -m TEXT."


@dataclass(frozen=True)
class RunRequest:
    folder: Path
    ticket: str | None = None
    message: str | None = None
    base: str | None = None
    local: bool = False
    flags: Layer = field(default_factory=dict)


@dataclass
class Proposal:
    started: e.RunStarted
    preflight: Preflight
    continued: Journal | None = None
    outlived: Journal | None = None
    """The ticket's earlier run, whose pull request was merged or closed while nothing was watching."""
    notes: list[str] = field(default_factory=list)


async def propose(request: RunRequest, connections: Connections) -> Proposal:
    if (request.ticket is None) == (request.message is None):
        raise InputError(ONE_TICKET)
    checkout = await require_checkout(request.folder)
    place = await place_of(checkout, local=request.local)
    source: Issue | Ticket
    if request.ticket is None:
        # Scrubbed first, since the branch is named after it.
        source = Ticket.from_message(connections.scrubber(request.message or ""))
    elif number := issue_number(request.ticket, place):
        source = await read_issue(await connections.forge(place), place, number)
    else:
        source = read_file_ticket(request.folder / request.ticket, checkout.root)
    proposal = await propose_at(place, source, connections, base=request.base, flags=request.flags)
    if proposal.started.spec:
        raise InputError(
            f"{proposal.started.ticket.name} has an open run of stories. Continue it with `undraft resume`."
        )
    return await propose_from(checkout, proposal)


async def propose_from(checkout: Checkout, proposal: Proposal) -> Proposal:
    proposal.started = proposal.started.model_copy(update={"identity": await checkout.identity()})
    proposal.notes += await _what_is_left_out(checkout, proposal)
    return proposal


async def propose_at(
    place: Place, source: Issue | Ticket, connections: Connections, *, base: str | None = None, flags: Layer
) -> Proposal:
    forge = await connections.forge(place)
    issue = source if isinstance(source, Issue) else None
    ticket = Ticket.from_issue(place.name, source) if isinstance(source, Issue) else source
    ticket = ticket.scrubbed(connections.scrubber)
    earlier = Journal.find_open(connections.store, place.repository, ticket.name)
    is_closed = issue and not issue.is_open
    # The run of a closed issue is continued too, so that it learns of its end.
    if earlier and (is_closed or not await is_outlived(earlier, forge)):
        return await _propose_to_continue(earlier, ticket, connections, base, flags)
    if is_closed:
        raise InputError(f"{ticket.name} is closed. Reopen it to have it worked on.")

    branch, pull = await choose_branch(ticket, place, connections)
    for other in issue.closing_pulls if issue else ():
        if other.is_fork or other.branch != branch:
            raise InputError(f"{other.url}, by {other.author}, already closes {ticket.name}. Nothing was started.")
    base = base or await forge.default_branch()
    if base == branch:
        raise InputError(f"{branch} is this ticket's own branch, so it cannot be the base. Name one with --base.")
    checked = await preflight(connections, place, base, flags)
    await connections.check_access(place, needs_issues=False)
    checked.require_logins()
    heard = [
        *(before_the_run(issue.comments, issue.number) if issue else ()),
        *(already_settled(await forge.conversation(pull.number), pull.number) if pull else ()),
    ]
    started = e.RunStarted(
        # A letter comes first, so that no id reads as an issue's number.
        id=secrets.choice("abcdef") + secrets.token_hex(4)[1:],
        place=place,
        ticket=ticket,
        base=base,
        branch=branch,
        settings=checked.settings,
        flags=flags,
        payer=checked.payer,
        pull=pull,
        heard=tuple(remark.id for remark in heard),
        inheritance=_inheritance(connections.store, place, branch, pull),
    )
    owed = started.inheritance.owed
    notes = [f"Still owed from this ticket's last run: {one_line(text)}" for text in owed]
    return Proposal(started, checked, outlived=earlier, notes=notes)


def _inheritance(store: Store, place: Place, branch: str, pull: PullRequest | None) -> Inheritance:
    same_work = (runs.c.branch == branch, runs.c.pull == (pull.number if pull else None))
    last = store.runs(runs.c.repository == place.repository, *same_work, limit=1)
    return next((Journal(store, row.id).run.bequest for row in last), Inheritance())


async def begin(proposal: Proposal, connections: Connections) -> Journal:
    started = proposal.started
    if journal := proposal.continued:
        look_afresh(journal, e.Resumed(settings=started.settings, flags=started.flags, passes_gate=False))
        # Whoever runs an edited file vouches for it. An issue's edits are noticed on the forge.
        if not started.ticket.number and started.ticket.digest != journal.run.latest_digest:
            journal.append(e.TicketEdited(ticket=started.ticket, by="you", is_vouched_for=True))
        return journal
    if proposal.outlived:
        await drive(await connections.context(proposal.outlived))
    prune(connections.store)
    return Journal.start(connections.store, started)


async def _propose_to_continue(
    journal: Journal, ticket: Ticket, connections: Connections, base: str | None, flags: Layer
) -> Proposal:
    run = journal.run
    if base and base != run.base:
        raise InputError(
            f"Run {run.id} of this ticket has the base {run.base}, not {base}. "
            f"Leave out --base to continue it, or first end it with `undraft cancel {run.id}`."
        )
    flags = merge(run.flags, flags)
    checked = await preflight(connections, run.place, run.base, flags)
    started = run.start.model_copy(update={"settings": checked.settings, "flags": flags, "ticket": ticket})
    return Proposal(started, checked, continued=journal, notes=[f"Continuing run {run.id}."])


async def is_outlived(journal: Journal, forge: Forge) -> bool:
    run = journal.run
    return run.is_ending or bool(run.pull and (await forge.pull(run.pull.number)).state != "open")


async def choose_branch(ticket: Ticket, place: Place, connections: Connections) -> tuple[str, PullRequest | None]:
    """The first of the ticket's branches that is neither finished with nor another ticket's."""
    forge, branches = await connections.forge(place), ticket.branches()
    while True:
        branch = next(branches)
        others = (runs.c.repository == place.repository, runs.c.branch == branch, runs.c.ticket != ticket.name)
        if connections.store.runs(*others, limit=1):
            continue
        pulls = await forge.pulls_from(branch)
        if (pull := next((pull for pull in pulls if pull.state == "open"), None)) or not pulls:
            return branch, pull


async def _what_is_left_out(checkout: Checkout, proposal: Proposal) -> list[str]:
    started, notes = proposal.started, []
    if await checkout.is_dirty():
        which = "Those outside the spec folder" if started.spec else "They"
        notes.append(f"Your checkout has uncommitted changes. {which} are not included.")
    own = checkout.root / REPOSITORY_FILE
    if (own.read_bytes() if own.is_file() else b"").splitlines() != (proposal.preflight.committed or b"").splitlines():
        notes.append(f"Your {REPOSITORY_FILE} differs from the one committed on {started.base}, which is the one used.")
    if started.place.forge == "github" and started.settings.ci.commands and "ci" in started.flags and not started.spec:
        notes.append("On GitHub, CI is what the pull request runs there. --ci only tells the agent what to run.")
    return notes
