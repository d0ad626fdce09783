"""Markdown templates: the prompts that agents get."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined


def fence(text: str, label: str = "text") -> str:
    """Quote text that we did not write, in a fence longer than any run of backticks inside it."""
    ticks = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks}{label}\n{text}\n{ticks}"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("undraft", "prompts"), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["fence"] = fence
    return templates


def render(template: str, /, **values: object) -> str:
    return _templates().get_template(f"{template}.md").render(values).strip() + "\n"
