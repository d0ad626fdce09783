import stat

import pytest

from tests.web.site import Site
from undraft.rules.errors import InputError
from undraft.store.home import Home
from undraft.web.token import dashboard_token


def test_the_token_is_private_and_lasts_until_its_file_is_deleted(tmp_path):
    home = Home(tmp_path / "config.toml", tmp_path / "data")
    token = dashboard_token(home)
    [file] = home.data.iterdir()

    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    file.write_bytes(f"\ufeff{token}\r\n".encode())
    assert dashboard_token(home) == token
    file.write_text("")
    with pytest.raises(InputError, match="Delete it"):
        dashboard_token(home)
    file.unlink()
    assert dashboard_token(home) != token


def test_the_link_becomes_a_cookie_that_scripts_and_other_paths_never_see(site):
    reply = site.stranger.get(site.link)

    cookie = reply.headers["set-cookie"]
    assert reply.status_code == 303 and site.token not in cookie + reply.headers["location"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and f"Path={site.base}/;" in cookie
    assert site.stranger.get(reply.headers["location"]).status_code == 200


def test_without_the_token_nothing_is_shown_or_done(site):
    scene = site.scene("A private title").plans()
    pages = ["/", "/runs", "/costs", f"/runs/{scene.id}", f"/runs/{scene.id}/logs/1"]
    paths = [*pages, *(site.base + page for page in pages), "/?token=", "/?token=wr%C3%B6ng", site.link[:-1]]

    for headers in ({}, {"Accept": "text/html"}, {"Cookie": f"undraft-{site.port}=wrong"}):
        for path in paths:
            reply = site.stranger.get(path, headers=headers)
            assert reply.status_code == 401 and "private" not in reply.text and site.base not in reply.text
    for base in (site.base, "/wrong"):
        form = {"data": {"seen": len(scene.run.events)}, "headers": {"Origin": site.origin}}
        assert site.stranger.post(f"{base}/runs/{scene.id}/approve", **form).status_code == 401
    assert scene.run.state == "needs_you" and not site.words


def test_a_form_from_anywhere_else_does_nothing(site):
    scene = site.scene().plans()
    elsewhere = [
        {"Accept": "*/*"},
        {"Origin": "null"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": f"http://127.0.0.1:{site.port + 1}"},
        {"Origin": site.origin, "Sec-Fetch-Site": "same-site"},
    ]

    for headers in elsewhere:
        assert site.say(scene, "cancel", headers=headers).status_code == 403
        assert site.post("/switch", headers, paused="yes").status_code == 403
    assert site.get(f"/runs/{scene.id}/cancel").status_code == 405
    assert site.get("/", **{"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}).status_code == 403
    assert site.get("/", **{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}).status_code == 200
    assert scene.run.state == "needs_you" and not site.store.pauses()


@pytest.mark.parametrize(
    ("bound", "ours", "foreign"),
    [
        ("127.0.0.1", ["localhost:9", "LOCALHOST", "[::1]:9"], ["192.0.2.1", "localhost.example", "[", ""]),
        ("0.0.0.0", ["192.0.2.1:9", "[2001:db8::1]"], ["192.0.2.1.example"]),
        ("Desk.example", ["desk.example:9"], ["other.example"]),
    ],
)
def test_a_foreign_host_header_is_refused_even_with_the_token(tmp_path, bound, ours, foreign):
    with Site(tmp_path, host=bound) as site:
        assert {site.stranger.get(site.link, headers={"Host": name}).status_code for name in ours} == {303}
        assert {site.stranger.get(site.link, headers={"Host": name}).status_code for name in foreign} == {421}
        assert site.get("/", Host="elsewhere.example").status_code == 421


def test_every_answer_forbids_outside_assets_framing_and_caching(site):
    for reply in (site.get("/"), site.get("/nowhere"), site.stranger.get("/"), site.stranger.get("/static/live.js")):
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert (reply.headers["cache-control"], reply.headers["x-content-type-options"]) == ("no-store", "nosniff")


def test_health_needs_no_token_and_tells_nothing_else(site):
    assert site.stranger.get("/health").json() == {"healthy": True}
    site.is_healthy = False
    reply = site.stranger.get("/health")
    assert (reply.status_code, reply.json()) == (503, {"healthy": False})


def test_behind_an_https_proxy_the_cookie_is_secure_and_forms_work(site):
    proxied = {"X-Forwarded-Proto": "https", "Origin": "https://undraft.example", "Sec-Fetch-Site": "same-origin"}

    assert "Secure" in site.stranger.get(site.link, headers=proxied).headers["set-cookie"]
    reply = site.post("/switch", proxied, paused="yes")
    assert (reply.status_code, reply.headers["location"]) == (303, f"{site.base}/")
