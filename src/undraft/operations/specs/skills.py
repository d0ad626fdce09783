"""Finding BMAD's skill in a project, and making sure that it can be handed a story."""

from undraft.rules.errors import InputError
from undraft.rules.stories.dispatch import SKILL_ABILITY, SKILL_FOLDERS, SKILLS
from undraft.rules.stories.spec import Skill, Spec
from undraft.workspace.checkout import Checkout
from undraft.workspace.mirror import Mirror


async def find_skill(wanted: str | None, spec: Spec, checkout: Checkout, mirror: Mirror, commit: str) -> Skill | None:
    """What the commit holds comes first, since that is what a workspace gets."""
    if wanted == "none":
        return None
    for name in [wanted] if wanted else SKILLS:
        for skills in SKILL_FOLDERS:
            folder = f"{skills}/{name}"
            paths = [path for path in await mirror.list_files(commit, folder) if path.endswith(".md")]
            texts = [await mirror.read_file(commit, path) or b"" for path in paths] or [
                path.read_bytes() for path in (checkout.root / folder).glob("**/*.md") if path.is_file()
            ]
            if not texts:
                continue
            if not spec.is_sprint and not any(SKILL_ABILITY.encode() in text.lower() for text in texts):
                raise InputError(
                    f"The skill in {folder} cannot be given a folder and an id: none of its Markdown files mentions "
                    f'"{SKILL_ABILITY}". Upgrade BMAD, or set skill = "none" under [stories] for Undraft\'s own prompt.'
                )
            # It calls on its sibling skills, and on the settings in _bmad.
            siblings = [f"{skills}/{path.name}" for path in sorted((checkout.root / skills).glob("bmad-*"))]
            needs = dict.fromkeys([folder, *siblings, "_bmad"])
            committed = {path for top in (skills, "_bmad") for path in await mirror.list_files(commit, top)}
            return Skill(name=name, copies=tuple(need for need in needs if _is_missing(need, checkout, committed)))
    if wanted:
        raise InputError(
            f"There is no skill {wanted} in {' or '.join(SKILL_FOLDERS)}. Install it, or unset stories.skill."
        )
    return None


def _is_missing(folder: str, checkout: Checkout, committed: set[str]) -> bool:
    """A link that git carries leads to the same place in a workspace."""
    present = (
        path.relative_to(checkout.root).as_posix() for path in (checkout.root / folder).rglob("*") if path.is_file()
    )
    return folder not in committed and any(path not in committed for path in present)
