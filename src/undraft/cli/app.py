"""The `undraft` command. Only the command that is asked for is imported, which keeps every start quick."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

from undraft.rules.errors import InputError, UndraftError

# Each name is a function in the module beside it.
COMMANDS = {
    "demo": ("demo", "See the main job on a sample repository, with no account."),
    "init": ("init", "Propose this repository's set-up and CI commands, and save them."),
    "run": ("run", "Take a ticket, or a spec's stories, to a ready pull request."),
    "status": ("status", "List runs."),
    "show": ("show", "Show a run's timeline, verdicts, findings and cost."),
    "logs": ("show", "Print a run's agent output."),
    "resume": ("answer", "Continue a run."),
    "approve": ("answer", "Approve what a run shows: its plan, or its head."),
    "reply": ("answer", "Answer a run's question, or give it instructions."),
    "resolve": ("answer", "Re-arm a blocked story."),
    "cancel": ("answer", "Stop a run and keep its work."),
    "wait": ("wait", "Wait for CI on a pull request, a commit or an Actions run."),
    "review": ("review", "Review any pull request, remembering earlier rounds."),
    "mcp": ("mcp", "Serve the MCP tools on stdio."),
    "serve": ("serve", "Work through labelled issues, with a dashboard and webhooks."),
    "pause": ("pause", "Pause every run, or with --off let them go on."),
    "doctor": ("doctor", "Check logins, programs, confinement and settings."),
}


def build_app(*loaded: str) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})(_undraft)
    for name, (module, summary) in COMMANDS.items():
        command = getattr(import_module(f"undraft.cli.{module}"), name) if name in loaded else lambda: None
        app.command(name, short_help=summary)(command)
    return app


def main() -> None:
    # Imports make many objects and no garbage, and nothing is worth collecting at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        if garbled := [word for word in sys.argv[1:] if word != word.encode(errors="replace").decode()]:
            raise InputError(f"The argument {garbled[0][:60]!a} is not UTF-8 text. Check your terminal's encoding.")
        build_app(*[word for word in sys.argv[1:] if not word.startswith("-")][:1])()
    except UndraftError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except Exception as error:
        import sqlalchemy as sa

        from undraft.store.home import Home

        if not isinstance(error, sa.exc.DBAPIError | OSError):
            raise
        cause = getattr(error, "orig", error)
        kept = f"Nothing that was recorded in {Home.find().data} is lost"
        _fail(f"{cause}. {kept}; the same command continues once this is fixed.", 1)


def _fail(message: str, code: int) -> None:
    from undraft.cli.output import say
    from undraft.workspace.held import held_secrets

    say(f"undraft: {held_secrets()(message)}")
    sys.exit(code)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"undraft {version('undraft')}")
        raise typer.Exit


def _undraft(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Undraft takes a ticket to a pull request that has earned leaving draft."""
