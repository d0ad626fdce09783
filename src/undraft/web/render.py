"""Templates, and the ways in which they spell things."""

from datetime import UTC, datetime
from pathlib import PurePosixPath

import jinja2
from markupsafe import Markup

from undraft.rules.report import spell_time
from undraft.rules.review.findings import rank
from undraft.rules.text import clip, one_line, printable
from undraft.web.markup import markdown, sentence, verbatim, web_link


def spell_length(seconds: float) -> str:
    """To the two largest units."""
    if 0 < seconds < 1:
        return "<1s"
    whole = max(0, round(seconds))
    amounts = {"d": whole // 86400, "h": whole // 3600 % 24, "m": whole // 60 % 60, "s": whole % 60}
    parts = [f"{amount}{unit}" if amount else "" for unit, amount in amounts.items()]
    first = next((index for index, part in enumerate(parts) if part), 0)
    return " ".join(parts[first : first + 2]).strip() or "0s"


def spell_ago(moment: float, now: float) -> str:
    return "just now" if now - moment < 60 else f"{spell_length(now - moment).split()[0]} ago"


def time_tag(moment: float) -> Markup:
    """The page's script rewrites it in the reader's time zone."""
    exact = datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
    return Markup('<time datetime="{}">{}</time>').format(exact, spell_time(moment))


def short_name(repository: str) -> str:
    return PurePosixPath(repository).name if repository.startswith("/") else repository.partition("/")[2] or repository


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("undraft.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "ago": spell_ago,
    "clip": clip,
    "counted": lambda amount, noun: f"{amount:,} {noun}{'' if amount == 1 else 's'}",
    "length_of_time": spell_length,
    "markdown": markdown,
    "one_line": one_line,
    "printable": printable,
    "sentence": sentence,
    "short_name": short_name,
    "thousands": "{:,}".format,
    "time": time_tag,
    "verbatim": verbatim,
    "web_link": web_link,
    "worst_first": lambda findings: sorted(findings, key=lambda finding: rank(finding.severity)),
}
