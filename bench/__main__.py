"""`python -m bench` measures speed through every door. The crash sweep and the chaos run have commands of their own."""

import subprocess
import sys

failed = []
for name in sys.argv[1:] or ("overhead", "growth", "ledger", "stories", "ci_log", "mcp", "wait", "serve"):
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"bench.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
