"""A read-only agent call that looks at the repository and gives an opinion."""

import asyncio
from typing import TypeVar

from undraft.actions.ask import ask
from undraft.actions.context import Context, RunFailedError
from undraft.actions.prepare import hold_copied_secrets
from undraft.agents.call import AgentCall
from undraft.panel.base import Base
from undraft.panel.checkout import prepare_checkout
from undraft.rules.calls import Role
from undraft.rules.record import Record
from undraft.workspace import files
from undraft.workspace.confine import Confinement

Answer = TypeVar("Answer", bound=Record)


async def consult(context: Context, role: Role, key: str, prompt: str, schema: type[Answer]) -> Answer:
    """A missing or invalid answer gets one retry."""
    folder = context.side_folder / role
    tip, base_tip = await context.fetch_tips()
    await hold_copied_secrets(context)
    await asyncio.to_thread(files.remove, folder)
    await prepare_checkout(await Base.list(context.mirror, base_tip), tip or base_tip, folder / "tree")
    hidden = context.store.home.private
    confinement = Confinement(context.run.settings.agent, folder / "tree", folder / "scratch", (), hidden, True)
    for attempt in (1, 2):
        result = await ask(context, f"{role}/{key}/{attempt}", AgentCall(role, prompt, schema, confinement))
        if result.outcome != "invalid":
            break
    await asyncio.to_thread(files.remove, folder)
    if result.answer is None:
        raise NoAnswerError(result.reason)
    return schema.model_validate(result.answer)


class NoAnswerError(RunFailedError):
    pass
