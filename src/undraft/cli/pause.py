from typing import Annotated

import typer

from undraft.cli.output import say
from undraft.operations.switch import set_switch
from undraft.store.home import Home
from undraft.store.store import Store


def pause(off: Annotated[bool, typer.Option("--off", help="Let everything go on.")] = False) -> None:
    """Pause every run before its next action, and pick up no issues. Agents at work finish their calls."""
    set_switch(Store.open(Home.find()), paused=not off)
    say("Runs go on." if off else "Paused. Agents at work finish their calls. Continue with `undraft pause --off`.")
