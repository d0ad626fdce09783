"""The real app under uvicorn on loopback, over a store that no engine drives."""

import socket
import threading

import httpx2
import uvicorn

from tests.rig.world import until
from tests.web.scenes import Scene, WoundClock
from undraft.engine.connections import Connections
from undraft.store.home import Home
from undraft.store.store import Store
from undraft.web.app import build_app
from undraft.web.token import dashboard_token

SECRET = "a made-up webhook secret"


class Site:
    def __init__(self, folder, *, host="127.0.0.1", secret=SECRET):
        """`host` is only what the app is told. It always listens on loopback."""
        self.store = Store.open(Home(folder / "config.toml", folder), WoundClock())
        self.token, self.news, self.words, self.is_healthy = dashboard_token(self.store.home), [], [], True
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = self._socket.getsockname()[1]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.link = f"{self.origin}/?token={self.token}"
        app = build_app(
            Connections(self.store),
            token=self.token,
            host=host,
            port=self.port,
            webhook_secret=secret,
            on_news=self.news.append,
            on_word=self.words.append,
            is_healthy=lambda: self.is_healthy,
        )
        self._server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off"))
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],))

    def __enter__(self):
        self._thread.start()
        until(lambda: self._server.started, 10)
        self.stranger, self.person = (httpx2.Client(base_url=self.origin, trust_env=False, verify=False) for _ in "ab")
        self.base = self.person.get(self.link).headers["location"].rstrip("/")
        return self

    def __exit__(self, *_):
        self.stranger.close()
        self.person.close()
        self._server.should_exit = self._server.force_exit = True
        self._thread.join()

    def scene(self, *args, **kwargs):
        return Scene(self.store, *args, **kwargs)

    def get(self, path, **headers):
        return self.person.get(self.base + path, headers=headers)

    def post(self, path, headers=None, **fields):
        return self.person.post(self.base + path, data=fields, headers=headers or {"Origin": self.origin})

    def say(self, scene, word, **fields):
        return self.post(f"/runs/{scene.id}/{word}", **{"seen": len(scene.run.events)} | fields)
