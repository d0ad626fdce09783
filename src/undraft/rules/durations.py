import re

_UNITS = {"h": 3600, "m": 60, "s": 1}
_PART = re.compile(r"(\d+(?:\.\d+)?)\s*(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*")


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `3m` or `1h30m`. A bare number is refused: it could be seconds or minutes."""
    cleaned = text.strip().lower()
    if cleaned == "0":
        return 0
    if not cleaned or _PART.sub("", cleaned):
        raise ValueError(f'"{text}" is not a duration; write it with a unit, like "90s", "3m" or "1h30m"')
    return sum(float(amount) * _UNITS[unit[0]] for amount, unit in _PART.findall(cleaned))


def spell_duration(seconds: float) -> str:
    """`60 minutes` or `45 seconds`, for sentences."""
    amount, unit = (seconds / 60, "minute") if seconds >= 60 and seconds % 60 == 0 else (seconds, "second")
    return f"{amount:g} {unit}{'' if amount == 1 else 's'}"
