from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.rig.programs import program

# No name or address resolves but loopback, so neither a page nor Chromium's own services can reach anything else.
_ONLY_LOOPBACK = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]


@contextmanager
def chromium(home):
    path = program("chromium")
    with sync_playwright() as playwright:
        env = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
        yield playwright.chromium.launch(executable_path=path, args=_ONLY_LOOPBACK, env=env)
