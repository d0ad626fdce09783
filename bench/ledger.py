"""How the ledger scales with a pull request's size: `python -m bench.ledger`.

`build` is our own work, from a conversation to the block that prompts get. `read` adds fetching every page from the
test GitHub, which shares this process, so it mostly measures that server. Fails if `build` grows faster than linearly.
"""

import asyncio
import os
import sys
import time
import timeit

from tests.rig.github import GitHub, Pull
from undraft.forges.github.address import parse_repository
from undraft.forges.github.auth import connect
from undraft.forges.github.bodies import mark
from undraft.forges.github.forge import GitHubForge
from undraft.rules.pulls import Conversation
from undraft.rules.review.briefing import brief
from undraft.rules.review.ledger import build_ledger
from undraft.rules.review.outcome import OpenFinding
from undraft.rules.review.posts import new_thread
from undraft.rules.review.rounds import Round, finding_id, review_key, write_record
from undraft.rules.secrets import Scrubber

SIZES = ((12, 500), (120, 5000))
ALLOWED_GROWTH = 2
"""Of the time for one thread. Quadratic work would show as 10."""


def long_pull(github: GitHub, rounds: int, threads: int) -> Pull:
    """Every finding is an open blocker with an answer, which is the most work for the ledger."""
    repo, author = github.create_repo(), github.user("author")
    repo.commit("topic", {"new.py": "one\n"})
    pull = repo.open_pull("topic", by=author)
    for number in range(rounds):
        key, comments = review_key(str(number), pull.head), []
        for index in range(number, threads, rounds):
            finding = OpenFinding(id=finding_id(key, index), path="new.py", severity="high", body="It fails. " * 40)
            thread = new_thread(finding, 1)
            comments.append((thread.path, thread.line, mark(thread.key, thread.body)))
        pull.review(mark(key, write_record(Round(commit=pull.head))), comments=comments)
    for posted in pull.threads:
        posted.reply("True, but later. " * 10, by=author)
    return pull


async def read(github: GitHub, pull: Pull) -> Conversation:
    client = await connect(github.host, Scrubber([]))
    try:
        return await GitHubForge(client, parse_repository(pull.repo.slug), Scrubber([])).conversation(pull.number)
    finally:
        await client.aclose()


def measure(rounds: int, threads: int) -> float:
    """Prints a row, and returns the seconds of `build` for one thread."""
    with GitHub(checked=False) as github:
        os.environ.update(github.env())
        pull = long_pull(github, rounds, threads)
        began = time.perf_counter()
        conversation = asyncio.run(read(github, pull))
        reading, requests = time.perf_counter() - began, len(github.requests)
    ledger = build_ledger(conversation, "author")
    assert (len(ledger.rounds), len(ledger.blockers)) == (rounds, threads)
    timer = timeit.Timer(lambda: brief(build_ledger(conversation, "author")), timer=time.process_time)
    building = min(timer.repeat(repeat=9, number=1))
    per_thread = building / threads
    print(f"{rounds:6} {threads:8} {requests:9} {reading:8.2f} {building * 1e3:9.1f} {per_thread * 1e6:12.1f}")
    return per_thread


def main() -> None:
    print("rounds  threads  requests   read s  build ms  µs a thread")
    small, large = (measure(*size) for size in SIZES)
    if large > ALLOWED_GROWTH * small:
        sys.exit(f"Not linear: each thread takes {large / small:.1f} times as long at the larger size.")


if __name__ == "__main__":
    main()
