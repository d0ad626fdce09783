from typing import Annotated

import typer

from undraft.mcp.server import build_server
from undraft.store.home import Home


def mcp(
    allow_runs: Annotated[
        bool, typer.Option("--allow-runs", help="Also offer start_run, which spends money and pushes a branch.")
    ] = False,
) -> None:
    """Serve run_wait, list_runs and show_run over MCP on stdio.

    Add it with `claude mcp add undraft -- undraft mcp` or `codex mcp add undraft -- undraft mcp`.
    """
    build_server(Home.find(), allow_runs=allow_runs).run()
