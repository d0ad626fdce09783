from collections.abc import Sequence

from undraft.forges.forge import Forge
from undraft.rules.answers import FindingAnswer
from undraft.rules.review.ledger import build_ledger
from undraft.rules.review.posts import answer_reply
from undraft.rules.review.rounds import answer_key


async def post_answers(
    forge: Forge, pull_number: int, answers: Sequence[FindingAnswer], *, key: str, commit: str
) -> None:
    """Post the implementer's answers where the ledger finds them. One to an id that we never gave is left out."""
    if not answers:
        return
    entries = build_ledger(await forge.conversation(pull_number), author="").entries
    for answer in {answer.finding: answer for answer in answers if answer.finding in entries}.values():
        post_key, body = answer_key(answer.finding, key), answer_reply(answer, commit)
        if thread := entries[answer.finding].thread:
            await forge.reply(pull_number, thread, post_key, body)
        else:
            await forge.comment(pull_number, post_key, body)
