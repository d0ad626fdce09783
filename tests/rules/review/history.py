"""Conversations built by hand, for the rules that read them."""

from undraft.rules.pulls import Conversation, Person, Post, Review, Thread
from undraft.rules.review.ledger import Ledger, build_ledger
from undraft.rules.review.outcome import OpenFinding
from undraft.rules.review.posts import new_thread
from undraft.rules.review.rounds import Round, review_key, write_record

US = Person(login="us", can_write=True)
AUTHOR = Person(login="author")
WRITER = Person(login="writer", can_write=True)
STRANGER = Person(login="stranger")
BOT = Person(login="helper[bot]", can_write=True, is_bot=True)


class History:
    def __init__(self) -> None:
        self.reviews: list[Review] = []
        self.threads: dict[str, Thread] = {}
        self.comments: list[Post] = []

    def round(self, **record: object) -> None:
        round_ = Round.model_validate({"commit": "head", **record})
        id_ = f"r{len(self.reviews) + 1}"
        self.reviews.append(Review(id=id_, author=US, body=write_record(round_), key=review_key(id_, round_.commit)))

    def finding(self, severity: str = "high", body: str = "", path: str = "a.py") -> str:
        """A thread of the latest round."""
        id_ = f"F{len(self.threads):07x}"
        thread = new_thread(OpenFinding(id=id_, path=path, severity=severity, body=body or f"Fault {id_}"), 1)
        first = Post(id=id_, url=f"https://forge.test/{id_}", author=US, body=thread.body, key=thread.key)
        self.threads[id_] = Thread(id=id_, review_id=self.reviews[-1].id, path=path, line=1, posts=(first,))
        return id_

    def reply(self, id_: str, body: str, by: Person = AUTHOR, key: str | None = None) -> None:
        posts = self.threads[id_].posts
        self.update(id_, posts=(*posts, Post(id=f"{id_}-{len(posts)}", author=by, body=body, key=key)))

    def update(self, id_: str, **fields: object) -> None:
        self.threads[id_] = self.threads[id_].model_copy(update=fields)

    def comment(self, body: str, by: Person) -> None:
        self.comments.append(Post(id=f"c{len(self.comments)}", author=by, body=body))

    @property
    def conversation(self) -> Conversation:
        return Conversation(reviews=self.reviews, threads=tuple(self.threads.values()), comments=self.comments)

    def ledger(self, author: Person = AUTHOR) -> Ledger:
        return build_ledger(self.conversation, author.login)
