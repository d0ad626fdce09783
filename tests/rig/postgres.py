"""Debian's Postgres in a temporary folder, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.rig.programs import _missing


class Postgres:
    def __init__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")) or [shutil.which("pg_ctl")]
        self._pg_ctl = found[-1] or _missing("postgresql")
        # Postgres refuses to run as root.
        self._user = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.getuid() == 0 else {}
        self._folder = Path(tempfile.mkdtemp(prefix="test-postgres-"))
        if self._user:
            shutil.chown(self._folder, "nobody")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"postgresql://undraft@127.0.0.1:{self._port}/postgres"

    def __enter__(self):
        self._control("init", "--options=--username=undraft --auth=trust --encoding=UTF8 --locale=C --no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-c listen_addresses=127.0.0.1 -c port={self._port} -c unix_socket_directories= -c fsync=off"
        self._control("start", f"--options={options}", f"--log={self._folder}/log")

    def crash(self):
        self._control("stop", "--mode=immediate")

    def _control(self, *args):
        command = [self._pg_ctl, *args, f"--pgdata={self._folder}/data", "--silent"]
        subprocess.run(command, cwd=self._folder, env={"PATH": os.defpath}, check=True, **self._user)
