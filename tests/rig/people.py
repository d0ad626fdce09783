"""For journeys in which people speak: a plan to approve, a triage to script, and the answers that they got."""

import re

PLAN = {
    "plan": "Round each line in app.py.",
    "criteria": ["The total equals the sum of the lines"],
    "questions": [{"question": "Round half up?", "recommended": "Yes, half up"}],
}


def triages(action, text="Rename it."):
    def step(call):
        numbers = re.findall(r"^## Comment (\d+)$", call.prompt, re.MULTILINE)
        return {"comments": [{"comment": int(number), "action": action, "text": text} for number in numbers]}

    return step


def answers(target):
    return [comment.body for comment in target.comments if "undraft:answer-" in comment.body]
