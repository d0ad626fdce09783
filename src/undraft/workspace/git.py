"""Runs git: with no prompts, no hooks and none of the user's settings."""

import asyncio
import base64
import fcntl
import io
import os
import shutil
import signal
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Self
from urllib.parse import urlsplit

from undraft.rules.errors import InputError, UndraftError

SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.attributesFile=/dev/null",
    "core.excludesFile=/dev/null",
    "core.quotePath=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
_ISOLATION = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GIT_ALLOW_PROTOCOL": "file:http:https",
    "LC_ALL": "C",
}
_INHERITED = ("GIT_SSL_", "GIT_PROXY_SSL_", "GIT_HTTP_", "GIT_EXEC_PATH")
_held_locks: ContextVar[tuple[IO[bytes], ...]] = ContextVar("held_locks", default=())

Environment = Mapping[str, str | None]
"""Variables to add. None removes one."""
Input = bytes | IO[bytes] | None


class GitError(UndraftError):
    def __init__(self, message: str, *, code: int = 1, output: bytes = b"") -> None:
        super().__init__(message)
        self.code = code
        self.output = output

    @property
    def is_disk_full(self) -> bool:
        return any(words in str(self) for words in ("No space left on device", "quota exceeded", "Out of diskspace"))


@dataclass(frozen=True)
class Remote:
    """An HTTP(S) address, or the path of the user's own checkout."""

    url: str
    env: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def with_token(cls, url: str, token: str) -> Self:
        """The token travels in the environment, and is sent to this address's host alone."""
        address = urlsplit(url)
        login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        header = {f"http.{address.scheme}://{address.netloc}/.extraHeader": f"Authorization: Basic {login}"}
        return cls(url, with_settings({}, header))

    @property
    def is_local(self) -> bool:
        return not self.url.startswith(("http://", "https://"))


def with_settings(env: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
    """Add git settings to an environment, where other users cannot read them as they can arguments."""
    first = int(env.get("GIT_CONFIG_COUNT", 0))
    added = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        added |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return {**env, **added}


def users_settings() -> Environment:
    """The environment in which git reads the user's own configuration after all."""
    names = {
        "GIT_CONFIG_GLOBAL",
        "GIT_CONFIG_NOSYSTEM",
        *(name for name in os.environ if name.startswith("GIT_CONFIG_")),
    }
    return {name: os.environ.get(name) for name in names}


async def git(*args: str, cwd: Path, env: Environment | None = None, input: Input = None) -> str:
    """What git printed, stripped. Bytes that are not UTF-8 become U+FFFD, so that the text can be stored and sent."""
    return (await git_bytes(*args, cwd=cwd, env=env, input=input)).decode(errors="replace").strip()


async def git_or_none(*args: str, cwd: Path, env: Environment | None = None) -> str | None:
    try:
        return await git(*args, cwd=cwd, env=env)
    except GitError:
        return None


async def git_bytes(
    *args: str, cwd: Path, env: Environment | None = None, input: Input = None, warnings: list[str] | None = None
) -> bytes:
    output = b""
    try:
        async with git_stream(*args, cwd=cwd, env=env, input=input, warnings=warnings) as stream:
            output = await stream.read()
    except GitError as error:
        error.output = output
        raise
    return output


@asynccontextmanager
async def git_stream(
    *args: str, cwd: Path, env: Environment | None = None, input: Input = None, warnings: list[str] | None = None
) -> AsyncIterator[asyncio.StreamReader]:
    """Git's output, to be read to its end. Leaving on an error or a cancellation ends git and its helpers."""
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
        shutil.copyfileobj(io.BytesIO(input or b"") if isinstance(input, bytes | None) else input, stdin)
        stdin.seek(0)
        process = await _start(args, cwd, env or {}, stdin, stderr)
        assert process.stdout
        try:
            yield process.stdout
            code = await process.wait()
        except BaseException:
            # On SIGTERM git removes its lock files, which matters in the user's own repository.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            await process.communicate()
            raise
        stderr.seek(0)
        complaint = stderr.read().decode(errors="replace").strip()
        if code:
            raise GitError(f"git {args[0]} failed: {complaint[-4000:] or f'exit code {code}'}", code=code)
        if warnings is not None:
            warnings += complaint.splitlines()


async def _start(
    args: tuple[str, ...], cwd: Path, env: Environment, stdin: IO[bytes], stderr: IO[bytes]
) -> asyncio.subprocess.Process:
    ours = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name.startswith(_INHERITED)}
    try:
        return await asyncio.create_subprocess_exec(
            "git",
            *(word for setting in SETTINGS for word in ("-c", setting)),
            *("-C", cwd),
            *args,
            env={name: value for name, value in {**ours, **_ISOLATION, **env}.items() if value is not None},
            stdin=stdin,
            stdout=asyncio.subprocess.PIPE,
            stderr=stderr,
            pass_fds=[lock.fileno() for lock in _held_locks.get() if not lock.closed],
            # With no terminal git cannot prompt, and Ctrl-C does not cut short the push that saves the work.
            start_new_session=True,
        )
    except FileNotFoundError:
        raise InputError("git is not on PATH. Install git 2.38 or later.") from None


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[None]:
    """Exclude other tasks and processes.

    Git inherits the lock, so it outlasts a killed Undraft for as long as that one's git runs on. Whoever gets it
    therefore knows that any lock file of git's own is stale.
    """
    with path.open("ab") as lock:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            await asyncio.sleep(0.01)
        token = _held_locks.set((*_held_locks.get(), lock))
        try:
            yield
        finally:
            _held_locks.reset(token)


def split_paths(output: bytes) -> list[str]:
    """The fields of `-z` output, as names that the file system and git's arguments accept whatever their bytes."""
    return [os.fsdecode(path) for path in output.split(b"\0")[:-1]]


def join_paths(paths: list[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
