"""Writing a plan, and having it criticised."""

from undraft.actions.consult import consult
from undraft.actions.context import Context
from undraft.prompts import render
from undraft.rules import events as e
from undraft.rules.plans import Critique, Plan


async def plan(context: Context) -> None:
    run = context.run
    prompt = render("plan", ticket=run.ticket.text, planning=run.unit.planning, has_begun=bool(run.unit.work))
    context.journal.append(e.Planned(plan=await consult(context, "plan", str(run.step), prompt, Plan)))


async def critique(context: Context) -> None:
    run = context.run
    prompt = render("critique", ticket=run.brief, planning=run.unit.planning)
    context.journal.append(e.Critiqued(critique=await consult(context, "critique", str(run.step), prompt, Critique)))
