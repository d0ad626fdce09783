"""Real git: the command, and its smart HTTP server."""

import os
import subprocess
from pathlib import Path

from tests.rig.github.web import ApiError, Request, Response

_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "GitHub" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "noreply@example.com" for who in ("AUTHOR", "COMMITTER")},
}


def run_git(folder: Path, *args: str, input: bytes = b"", **env: str) -> bytes:
    command = ["git", "-C", str(folder), *args]
    try:
        return subprocess.run(command, input=input, env=_ENVIRONMENT | env, capture_output=True, check=True).stdout
    except subprocess.CalledProcessError as error:
        error.add_note(error.stderr.decode(errors="replace"))
        raise


def answer(request: Request) -> Response:
    if request.token is None or request.token.kind == "app":
        return _refusal(401, "Invalid username or token.", {"WWW-Authenticate": 'Basic realm="GitHub"'})
    _, owner, name, rest = request.path.split("/", 3)
    try:
        repo = request.github.visible_repo(f"{owner}/{name.removesuffix('.git')}", request.token)
    except ApiError:
        return _refusal(404, "Repository not found.")
    if "git-receive-pack" in (rest, request.query.get("service")) and not (
        repo.can_write(request.user) and request.token.may_push
    ):
        return _refusal(403, f"Permission to {repo.slug}.git denied to {request.user.login}.")
    output = run_git(
        repo.path,
        "http-backend",
        input=request.body,
        GIT_PROJECT_ROOT=str(repo.path),
        GIT_HTTP_EXPORT_ALL="1",
        GIT_PROTOCOL=request.headers.get("Git-Protocol", ""),
        PATH_INFO=f"/{rest}",
        QUERY_STRING=request.url.partition("?")[2],
        REQUEST_METHOD=request.method,
        CONTENT_TYPE=request.headers.get("Content-Type", ""),
        REMOTE_USER=request.user.login,
    )
    if request.is_write:
        repo.notice_pushes(request.user)
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(int(headers.pop("Status", "200")[:3]), body, headers)


def _refusal(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return Response(status, f"{message}\n".encode(), {"Content-Type": "text/plain", **(headers or {})})
