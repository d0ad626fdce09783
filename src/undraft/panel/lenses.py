"""What reviewers are told to look for. It comes from the base branch, so a change cannot rewrite its own review."""

import asyncio
from dataclasses import dataclass

from undraft.panel.base import Base
from undraft.prompts import render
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
    paths = [path for path in base.modes if path.startswith(f"{_FOLDER}/") and path.endswith(".md")]
    own = {path.removeprefix(_LENSES).removesuffix(".md"): path for path in paths if path.startswith(_LENSES)}

    async def read(path: str) -> str:
        content = await base.read(path) or b""
        if len(content) > _SIZE_LIMIT:
            raise InputError(f"{path} goes into every review prompt, so shorten it to {_SIZE_LIMIT // 1000} KB.")
        return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").strip()

    by_name = {}
    for name in dict.fromkeys(cell.lens for cell in settings.review.panel):
        if name in own:
            by_name[name] = await read(own[name])
        elif name in _SHIPPED:
            by_name[name] = render(f"lenses/{name}").strip()
        else:
            raise InputError(
                f'review.panel names the lens "{name}", which does not exist. Choose from '
                f"{', '.join(sorted({*_SHIPPED, *own}))}, or commit {_LENSES}{name}.md to the base branch."
            )
    house_rules = await asyncio.gather(*(read(path) for path in sorted(paths) if not path.startswith(_LENSES)))
    return Lenses(by_name, "\n\n".join(house_rules))
