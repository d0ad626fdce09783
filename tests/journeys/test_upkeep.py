"""What happens around a run: following its log, telling of an outage, and pruning."""

import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.rig.puppet import writes
from tests.rig.world import until
from undraft.operations.prune import KEEP_DAYS, prune
from undraft.store.tables import runs


def test_following_the_logs_prints_every_call_and_ends_with_the_run(local, agent):
    def work(call):
        following.append(local.spawn("logs", "-f"))
        return writes({"app.py": "fixed\n"})(call)

    following, agent.implement = [], [work]

    assert local.run().returncode == 0
    done = local.finish(following[0])
    assert done.returncode == 0 and all(f"==> call {number}:" in done.stdout for number in (1, 2, 3))


def test_a_cause_that_pauses_two_runs_is_told_once(local):
    titles = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            titles.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"])
            self.send_response(200)
            self.end_headers()

    local.store.add_spend("elsewhere", 200, time.time())
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        local.configure(notify={"urls": [f"json://127.0.0.1:{server.server_port}/"]})
        for message in ("One", "Two"):
            running = local.spawn("run", "-m", message)
            until(lambda running=running: "Paused" in running.said())
        server.shutdown()

    assert titles == ["Undraft: Paused"]


def test_logs_and_mirrors_are_pruned_only_once_they_are_old(local):
    local.run()
    folders = [*local.home.glob("logs/*"), *local.home.glob("mirrors/*")]
    long_ago = time.time() - (KEEP_DAYS + 1) * 24 * 3600

    def prune_again():
        for path in (*folders, local.home / "pruned"):
            os.utime(path, (long_ago, long_ago))
        prune(local.store)
        return [folder.exists() for folder in folders]

    assert prune_again() == [True, True]
    local.store.write(runs.update().values(updated_at=long_ago))
    assert prune_again() == [False, False] and local.show()["state"] == "ready"
