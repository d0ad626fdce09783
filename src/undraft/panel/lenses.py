"""What reviewers are told to look for. It comes from the base branch, so a change cannot rewrite its own review."""

import asyncio
import re
from dataclasses import dataclass

from undraft.panel.base import Base
from undraft.prompts import render
from undraft.rules.decoding import decode
from undraft.rules.errors import InputError
from undraft.rules.settings import Settings

_FOLDER = ".undraft/review"
_LENSES = f"{_FOLDER}/lenses/"
_SHIPPED = ("adversarial", "edge-case")
_SIZE_LIMIT = 100_000


@dataclass(frozen=True)
class Lenses:
    by_name: dict[str, str]
    house_rules: str


async def load_lenses(settings: Settings, base: Base) -> Lenses:
    """Raises `InputError` if the panel names a lens that does not exist."""
    paths = [path for path in base.modes if path.startswith(f"{_FOLDER}/") and path.lower().endswith(".md")]
    own = {path[len(_LENSES) : -len(".md")]: path for path in paths if path.startswith(_LENSES)}

    async def read(path: str) -> str:
        if (content := await base.read(path)) is None:
            raise InputError(f"{path} is a link to no file of this repository. Fix or delete it on the base branch.")
        if len(content) > _SIZE_LIMIT:
            raise InputError(f"{path} goes into every review prompt, so shorten it to {_SIZE_LIMIT // 1000} KB.")
        return re.sub(r"\r\n?", "\n", decode(path, content)).strip()

    by_name = {}
    for name in dict.fromkeys(cell.lens for cell in settings.review.panel):
        if name in own:
            by_name[name] = await read(own[name])
            if not by_name[name]:
                raise InputError(f"{own[name]} is empty. Write in it what the reviewer should look for.")
        elif name in _SHIPPED:
            by_name[name] = render(f"lenses/{name}").strip()
        else:
            raise InputError(
                f'review.panel names the lens "{name}", which does not exist. Choose from '
                f"{', '.join(sorted({*_SHIPPED, *own}))}, or commit {_LENSES}{name}.md to the base branch."
            )
    rules = await asyncio.gather(*(read(path) for path in sorted(paths) if not path.startswith(_LENSES)))
    house_rules = "\n\n".join(filter(None, rules))
    if len(house_rules.encode()) > _SIZE_LIMIT:
        raise InputError(
            f"The rules in {_FOLDER}/ go into every review prompt, so shorten them to {_SIZE_LIMIT // 1000} KB in all."
        )
    return Lenses(by_name, house_rules)
