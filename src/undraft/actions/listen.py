"""Acting on what people said. Each remark gets one answer, which is posted before it is journaled."""

from contextlib import suppress

from undraft.actions.consult import NoAnswerError, consult
from undraft.actions.context import Context
from undraft.prompts import render
from undraft.rules import events as e
from undraft.rules.commands import HELD, carry_out, held_by, next_command_given
from undraft.rules.errors import InputError, RefusedError
from undraft.rules.remarks import Handling, Remark, Triage
from undraft.rules.report import plan_at_gate, reason
from undraft.rules.text import clip, defuse

_COMMENTS_PER_CALL = 30


async def obey(context: Context) -> None:
    remark = next_command_given(context.run)
    try:
        event, answer = carry_out(context.run, remark)
    except InputError as refusal:
        return context.journal.append(await _answer(context, remark, str(refusal)))
    return context.journal.append(await _answer(context, remark, answer), event)


async def triage(context: Context) -> None:
    run = context.run
    comments = [remark for remark in run.remarks_due if remark.kind == "comment"][:_COMMENTS_PER_CALL]
    prompt = render(
        "triage",
        ticket=run.brief,
        standing=plan_at_gate(run) or (run.parked.reason if run.parked else reason(run)),
        summary=run.unit.work and run.unit.work.summary,
        has_plan=bool(run.unit.planning.plan),
        comments=comments,
    )
    handlings: dict[int, Handling] = {}
    with suppress(NoAnswerError):
        answer = await consult(context, "triage", f"{comments[0].post}-{len(comments)}", prompt, Triage)
        handlings = {handling.comment: handling for handling in answer.comments}

    events: list[e.Event] = []
    for number, remark in enumerate(comments, 1):
        # A comment that triage passed over goes to the implementer as it is, rather than being lost.
        handling = handlings.get(number) or Handling(comment=number, action="instruct")
        events.append(await _answer(context, remark, _acknowledgement(handling)))
        if handling.action == "hold":
            events.append(held_by(remark))
        elif handling.action in ("instruct", "replan"):
            changes_plan = handling.action == "replan" and bool(run.unit.planning.plan)
            # The person's own words always go along, since a summary can lose what they meant.
            text = remark.instruction + (f"\n\nIn short: {handling.text}" if handling.text else "")
            events.append(e.Instructed(by=remark.by, text=text, changes_plan=changes_plan))
    context.journal.append(*events)


def _acknowledgement(handling: Handling) -> str:
    match handling.action:
        case "instruct":
            return f"Working on it. {handling.text}".strip()
        case "hold":
            return f"{HELD} {handling.text}".strip()
        case "replan":
            return f"Planning again. {handling.text}".strip()
    return handling.text or "Noted. Nothing needs to change."


async def _answer(context: Context, remark: Remark, answer: str) -> e.Answered:
    # A post with a comment and a command in it gets one answer, which grows.
    answers = (event for event in context.run.events if isinstance(event, e.Answered))
    earlier = [event.answer for event in answers if event.remark.startswith(f"{remark.post} ")]
    key, body = remark.answer_key, defuse(clip(" ".join([*earlier, answer]), 8000))
    # A deleted thread or a locked conversation takes no answer, and the remark still counts.
    with suppress(RefusedError):
        if remark.number and remark.thread:
            await context.forge.reply(remark.number, remark.thread, key, body)
        elif remark.number:
            await context.forge.comment(remark.number, key, f"[To {remark.by}]({remark.url}): {body}")
    return e.Answered(remark=remark.id, answer=answer)
