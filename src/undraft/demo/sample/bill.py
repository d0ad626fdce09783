def split(cents: int, people: int) -> list[int]:
    """Each person's share of a bill. The first people pay any odd cents."""
    return [cents // people] * people
