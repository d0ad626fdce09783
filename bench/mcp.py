"""`undraft mcp` through a real client on stdio: its start, its waits, and its answers about 10,000 runs.

python -m bench.mcp
"""

import asyncio
import os
import statistics
import time

from mcp import Client, StdioServerParameters

from bench.overhead import store_ten_thousand_runs
from tests.rig.github import GitHub
from tests.rig.github.checks import NEVER, PASS, ci_of
from tests.rig.world import UNDRAFT
from tests.rig.worlds import new_world
from undraft.forges.github.pulse import INTERVAL

MANY = 30
ENDINGS = 6


def server(env, folder):
    return Client(StdioServerParameters(command=str(UNDRAFT), args=["mcp"], env=env, cwd=folder))


async def timed(client, tool, **arguments):
    began = time.perf_counter()
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert tool != "run_wait" or result.structured_content["status"] == "green", result.structured_content
    return time.perf_counter() - began


def report(what, times):
    spread = f" (median of {len(times)}; worst {max(times):.3f} s)" if len(times) > 1 else ""
    print(f"{what}: {statistics.median(times):.3f} s{spread}", flush=True)


class Stage:
    def __init__(self, github):
        self.github, self.repo = github, github.create_repo()
        self.ci = ci_of(self.repo)
        self.ci.workflow(test=NEVER)
        self.env = {"PATH": os.defpath, "HOME": str(github.root / "home"), **github.env()}

    def open_pull(self):
        self.repo.commit(branch := f"topic-{self.github.next_id()}", {"app.py": branch})
        (pull := self.repo.open_pull(branch)).ask_mergeable()
        return pull

    def end_ci(self, pull):
        with self.github.lock:
            [suite] = self.ci.shown(pull.head, "workflow")
            suite.runs["test"].result, suite.runs["test"].ends = PASS, suite.now
        return pull

    def wait(self, client, pull):
        return asyncio.create_task(timed(client, "run_wait", repo=self.repo.slug, pr=pull.number))

    async def delay(self, pull, waiting, after):
        """From the end of CI, `after` seconds from now, to the tool's result."""
        await asyncio.sleep(after)
        self.end_ci(pull)
        ended = time.perf_counter()
        await waiting
        return time.perf_counter() - ended


async def one_wait(stage):
    async with server(stage.env, stage.github.root) as client:
        finished = [await stage.wait(client, stage.end_ci(stage.open_pull())) for _ in range(4)]
        report("run_wait on a finished pull request, first call", finished[:1])
        report("run_wait on a finished pull request, later calls", finished[1:])
        delays = []
        # The endings are spread over the time between two polls.
        for after in (0.4, 0.7, 1.0):
            delays.append(await stage.delay(pull := stage.open_pull(), stage.wait(client, pull), after))
        report("from CI's end to the result, 1 wait", delays)


async def many_waits(stage):
    pulls, green = [stage.open_pull() for _ in range(MANY)], stage.end_ci(stage.open_pull())
    async with server(stage.env, stage.github.root) as client:
        before, began = len(stage.github.requests), time.perf_counter()
        waits = [stage.wait(client, pull) for pull in pulls]
        await asyncio.sleep(0.5)
        report(f"run_wait on a finished pull request, {MANY} waits just started", [await stage.wait(client, green)])
        endings = (stage.delay(pulls[at], waits[at], 1 + at * INTERVAL / ENDINGS) for at in range(ENDINGS))
        report(f"from CI's end to the result, {MANY} waits", await asyncio.gather(*endings))
        print(f"requests in those {time.perf_counter() - began:.0f} s: {len(stage.github.requests) - before}")
        for waiting in waits:
            waiting.cancel()
        await asyncio.gather(*waits, return_exceptions=True)


async def stored_runs(world, run):
    starts = []
    for is_last in (False, False, True):
        began = time.perf_counter()
        async with server(world.env, world.checkout) as client:
            await client.list_tools()
            starts.append(time.perf_counter() - began)
            if is_last:
                report("start, to the list of tools", starts)
                report("list_runs, 10,000 runs, first call", [await timed(client, "list_runs")])
                report("list_runs, 10,000 runs", [await timed(client, "list_runs") for _ in range(9)])
                report("show_run, 10,000 runs", [await timed(client, "show_run", run=run) for _ in range(9)])


def main():
    with new_world("local") as world:
        row = store_ten_thousand_runs(world)
        asyncio.run(stored_runs(world, row.id))
    for measure in (one_wait, many_waits):
        with GitHub(checked=False) as github:
            asyncio.run(measure(Stage(github)))


if __name__ == "__main__":
    main()
