"""What the logs of all agents share."""

_FIRST_LINES, _LAST_LINES = 10, 30


def tool_output(text: str) -> str:
    """Indented under its command. Only whole lines are left out, so the scrubber still knows the secrets."""
    lines = text.splitlines()
    if (left_out := len(lines) - _FIRST_LINES - _LAST_LINES) > 1 and "PRIVATE KEY" not in text:
        lines[_FIRST_LINES:-_LAST_LINES] = [f"[{left_out} lines left out]"]
    return "\n".join(f"    {line}" for line in lines)
