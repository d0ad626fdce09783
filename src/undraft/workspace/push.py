"""Sends one commit to one branch, never by force."""

import re
from collections.abc import Collection

from undraft.rules.errors import RefusedError, UndraftError
from undraft.workspace import lfs
from undraft.workspace.git import GitError, Remote
from undraft.workspace.shadow import Shadow
from undraft.workspace.transport import far_end

_MOVED = re.compile(r"non-fast-forward|fetch first|but expected|reference already exists|incorrect old value")
_PASSING = re.compile(r"Internal Server Error|fatal error in commit_refs|timed out", re.IGNORECASE)


class BranchMovedError(UndraftError):
    """Someone pushed to the branch just before we did. Fetch, merge and push again."""


async def send(shadow: Shadow, head: str, branch: str, lfs_objects: Collection[str]) -> None:
    async def talk(remote: Remote) -> None:
        await lfs.upload(shadow, remote, lfs_objects)
        options = ("--porcelain", "--no-verify", "--no-recurse-submodules", *far_end(remote, "receive-pack"))
        try:
            await shadow.git("push", *options, "--", remote.url, f"{head}:refs/heads/{branch}", env=remote.env)
        except GitError as error:
            rejection = re.search(r"(?m)^!\t\S+\t(\[(?:remote )?rejected\].*)", error.output.decode(errors="replace"))
            if not rejection:
                raise
            raise _explain(rejection[1], str(error), branch, remote) from None

    try:
        await shadow.mirror.transport.reach(talk)
    except BranchMovedError:
        # When a reply is lost git may send the push again by itself, and take our own commit for someone else's.
        await shadow.mirror.transport.reach(talk)


def _explain(rejection: str, said: str, branch: str, remote: Remote) -> UndraftError:
    if "currently checked out" in rejection:
        return RefusedError(
            f"{branch} is checked out in {remote.url} or one of its worktrees, and Undraft never moves such a branch. "
            "Switch to another branch there (`git switch -`), then resume the run."
        )
    if _MOVED.search(rejection + said):
        return BranchMovedError(f"{branch} got new commits during the push.")
    if _PASSING.search(rejection + said):
        return GitError(f"Server error: {rejection}")
    remarks = " ".join(filter(None, (line.strip() for line in re.findall(r"(?m)remote:(.*)", said))))
    return RefusedError(f"The push to {branch} was refused: {rejection} {remarks}".strip())
