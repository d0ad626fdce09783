"""The demo's scripted agent. It makes the mistakes that Undraft exists to catch, and calls no model."""

import json
import os
import re
import sys
from pathlib import Path

BILL, TESTS = Path("bill.py"), Path("test_bill.py")
ORIGINAL = "    return [cents // people] * people\n"
UNFAIR = "    share, odd = divmod(cents, people)\n    return [share + odd] + [share] * (people - 1)\n"
FAIR = "    share, odd = divmod(cents, people)\n    return [share + 1] * odd + [share] * (people - odd)\n"
GUARD = '    if people < 1:\n        raise ValueError("a bill needs at least one person")\n'
SUM_TEST = "\n    def test_the_shares_add_up(self):\n        self.assertEqual(sum(split(1000, 3)), 1000)\n"
GUARD_TEST = "\n    def test_no_people_is_an_error(self):\n        self.assertRaises(ValueError, split, 1000, 0)\n"


def implement(prompt: str) -> dict[str, object]:
    code = BILL.read_text()
    if ORIGINAL in code:
        return edit(ORIGINAL, UNFAIR, SUM_TEST, "The first person now pays the odd cents, so the shares add up.")
    if UNFAIR in code:
        return edit(UNFAIR, FAIR, "", "The odd cents are now spread, one to a person.")
    answers = [
        {"finding": finding, "status": "fixed", "reason": "Added the check and a test."}
        for finding in re.findall(r"^Finding (\S+) ", prompt, re.MULTILINE)
    ]
    return edit(FAIR, GUARD + FAIR, GUARD_TEST, "Splitting among no people raises ValueError.") | {"answers": answers}


def edit(old: str, new: str, test: str, summary: str) -> dict[str, object]:
    BILL.write_text(BILL.read_text().replace(old, new))
    TESTS.write_text(TESTS.read_text() + test)
    return {"status": "done", "summary": summary}


def review() -> dict[str, object]:
    body = "With no people this raises ZeroDivisionError, but the ticket asks for ValueError."
    finding = {"path": "bill.py", "line": 3, "severity": "high", "body": body}
    return {"findings": [] if GUARD in BILL.read_text() else [finding]}


if __name__ == "__main__":
    role, prompt = os.environ["UNDRAFT_ROLE"], sys.stdin.read()
    print(f"scripted agent, as {role}")
    print(json.dumps({"cost_usd": 0}))
    print(json.dumps(implement(prompt) if role == "implement" else review()))
