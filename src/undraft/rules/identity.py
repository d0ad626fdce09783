from undraft.rules.record import Record


class Identity(Record):
    """Whose name goes on a commit."""

    name: str
    email: str


UNDRAFT = Identity(name="Undraft", email="undraft@localhost")
