"""Host aliases in the user's ssh settings, such as people keep for a second account."""

import re
import subprocess
from pathlib import Path

_SSH_URL = re.compile(r"(?:(?:git\+)?ssh://|(?!.*://))(?P<login>(?:\w[\w.-]*@)?(?P<host>\w[\w.-]*))[:/]")
_TIMEOUT = 5


def without_alias(url: str) -> str:
    """A git address with the host that ssh would connect to. It only reads the settings, and connects to nothing."""
    settings = Path.home() / ".ssh" / "config"
    if not (match := _SSH_URL.match(url)) or not settings.is_file():
        return url
    command = ["ssh", "-G", "-F", str(settings), match["login"]]
    try:
        shown = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=_TIMEOUT)
    except (OSError, subprocess.SubprocessError):
        return url
    host = re.search(r"^hostname (\S+)$", shown.stdout.decode(errors="replace"), re.MULTILINE)
    return f"{url[: match.start('host')]}{host[1]}{url[match.end('host') :]}" if host else url
