"""What a failed job's 100 MB log costs `undraft wait` in memory and time, beside a log of a few lines.

python -m bench.ci_log
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.rig.github import GitHub
from tests.rig.github.checks import ci_of

ERROR = "E       assert 41 == 42"
CHATTER = "tests/test_errors.py::test_a_failure_is_reported_to_the_customer PASSED [ 12%]\n"
STAMP_BYTES = 29
MOST_MEGABYTES = 50


def measure(log: str) -> tuple[float, float, str]:
    """Peak memory in MB, seconds, and the excerpt."""
    with GitHub(checked=False) as github:
        repo = github.create_repo()
        ci_of(repo).workflow(on="push", test=log)
        commit = repo.commit("main", {"app.py": "new"})
        command = [Path(sys.executable).with_name("undraft"), "wait", repo.slug, "--sha", commit, "--json"]
        env = {"PATH": os.defpath, "HOME": str(github.root / "home"), **github.env()}
        began, peak = time.monotonic(), 0
        with psutil.Popen(command, env=env, stdout=subprocess.PIPE) as waiting:
            # The system's own figure for a child's peak starts from ours, and we hold the whole log.
            while waiting.poll() is None:
                time.sleep(0.005)
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, waiting.memory_info().rss)
            return peak / 1e6, time.monotonic() - began, json.load(waiting.stdout)["failed"][0]["excerpt"]


def main() -> int:
    half = CHATTER * (50_000_000 // (len(CHATTER) + STAMP_BYTES))
    logs = {"a few lines": ERROR, "100 MB": f"{half}{ERROR}\n{half}", "100 MB in one line": f"{'x' * 10**8}\n{ERROR}"}
    peaks, has_error = [], []
    for name, log in logs.items():
        peak, seconds, excerpt = measure(log)
        peaks.append(peak)
        has_error.append(ERROR in excerpt)
        found = "holds the error" if has_error[-1] else "LACKS THE ERROR"
        print(f"{name}: {peak - peaks[0]:+.0f} MB, {seconds:.1f} s; the excerpt of {len(excerpt)} characters {found}")
    return 0 if all(has_error) and max(peaks) - peaks[0] < MOST_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())
