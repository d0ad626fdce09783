"""Markdown templates: the prompts that agents get."""

import json
import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined


def fence(text: str, label: str = "text") -> str:
    """Quote text that we did not write, in a fence longer than any run of backticks inside it."""
    ticks = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks}{label}\n{text}\n{ticks}"


def quote(name: str) -> str:
    """A name that we did not write, on one line. Jinja's `tojson` would spell `&` and `é` as codes."""
    return json.dumps(name, ensure_ascii=False)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("undraft", "prompts"), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {"fence": fence, "quote": quote}
    return templates


def render(template: str, /, **values: object) -> str:
    return _templates().get_template(f"{template}.md").render(values).strip() + "\n"
