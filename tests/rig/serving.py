"""`undraft serve` in a world.

server = serve_briskly(world)                    # a process, once it has printed its link
wait_for(world, "ready", count=2); deliver(server, "issues", world.repo, issue={"number": 1}); stop(world, server)
"""

import hashlib
import hmac
import json
import sys
import time
import urllib.request
from collections import Counter
from contextlib import contextmanager

from tests.rig.world import UNDRAFT, until

SECRET = "a made-up webhook secret"
_UNPACED = """
import time
from undraft.cli.app import main
from undraft.forges.github import budget, client

class Hurried(budget.Clock):
    skipped = 0
    def monotonic(self):
        return time.monotonic() + self.skipped
    async def sleep(self, seconds):
        self.skipped += seconds

client.Budget = lambda _: budget.Budget(Hurried())
main()
"""
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def serve(world, *options, cwd=None, wait=True, program=(UNDRAFT,)):
    world.env["UNDRAFT_WEBHOOK_SECRET"] = SECRET
    server = world.spawn("serve", "--port=0", *options, cwd=cwd, program=program)
    return await_link(server) if wait else server


def serve_briskly(world, poll=0.5, **how):
    """It polls often, and its request budget's waits pass at once. They would be most of a journey's time."""
    return serve(world, f"--poll={poll}", program=(sys.executable, "-P", "-c", _UNPACED), **how)


def await_link(server):
    until(lambda: server.printed().endswith("\n") or server.poll() is not None)
    assert server.poll() is None, server.said()
    server.link = server.printed().strip()
    server.address = server.link.partition("/?")[0]
    return server


def stop(world, server):
    server.terminate()
    assert world.finish(server).returncode == 0


def get(url):
    with _DIRECT.open(url, timeout=30) as reply:
        return reply.read().decode()


def deliver(server, event, repo, **payload):
    body = json.dumps({"repository": {"full_name": repo.slug}, **payload}).encode()
    signature = "sha256=" + hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature, "Content-Type": "application/json"}
    get(urllib.request.Request(f"{server.address}/webhook", body, headers))


@contextmanager
def _store_of(world):
    store = world.store
    try:
        yield store
    finally:
        store.engine.dispose()


def states(world):
    with _store_of(world) as store:
        return Counter(row.state for row in store.runs())


def wait_for(world, state, count=1):
    """The runs in that state, newest first, once there are so many and no server is busy with them."""

    def found():
        time.sleep(0.05)
        rows = [row for row in store.runs() if row.state == state and not row.holder]
        return len(rows) >= count and rows

    with _store_of(world) as store:
        try:
            return until(found)
        except AssertionError:
            print(*((row.ticket, row.state, row.reason) for row in store.runs()), sep="\n")
            print(*(process.said() for process in world.spawned), sep="\n")
            raise
