import hmac
import http.client
import json
from contextlib import closing
from urllib.parse import urlencode

from tests.rig.programs import node_package
from tests.web.site import SECRET, Site
from undraft.forges.github.webhooks import EVENTS, LARGEST_DELIVERY

LABELLED = json.dumps({"repository": {"full_name": "acme/shop"}, "issue": {"number": 7}}).encode()


def deliver(site, event, body, secret=SECRET, **headers):
    signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature} | headers
    return site.stranger.post("/webhook", content=body, headers=headers).status_code


def test_every_published_example_is_taken_and_those_about_runs_become_news(site):
    published = json.loads((node_package("@octokit/webhooks-examples") / "api.github.com/index.json").read_bytes())
    expected = []
    for event in published:
        for payload in event["examples"]:
            matters = event["name"] in EVENTS
            assert deliver(site, event["name"], json.dumps(payload).encode()) == (202 if matters else 200)
            expected += [payload["repository"]["full_name"]] if matters else []

    assert len(expected) > 100 and [notice.repository.slug for notice in site.news] == expected


def test_a_form_encoded_delivery_through_a_tunnel_is_news(site):
    assert deliver(site, "issues", urlencode({"payload": LABELLED}).encode(), Host="tunnel.example") == 202
    assert [notice.numbers for notice in site.news] == [{7}]


def test_the_signature_is_checked_before_the_body_is_parsed(site):
    assert deliver(site, "issues", LABELLED, secret="another") == 401
    assert deliver(site, "issues", b"{not json", secret="another") == 401
    assert site.stranger.post("/webhook", content=LABELLED, headers={"X-GitHub-Event": "issues"}).status_code == 401
    assert deliver(site, "issues", b"{not json") == 400
    assert not site.news


def test_with_no_secret_the_endpoint_is_off(tmp_path):
    with Site(tmp_path, secret=None) as site:
        assert deliver(site, "issues", LABELLED, secret="") == 404 and not site.news


def test_a_delivery_past_the_limit_is_refused_whether_or_not_it_says_so(site):
    signed = {"X-Hub-Signature-256": "sha256=0"}
    with closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=10)) as connection:
        connection.request("POST", "/webhook", headers=signed | {"Content-Length": LARGEST_DELIVERY + 1})
        assert connection.getresponse().status == 413

    unannounced = iter([b" " * LARGEST_DELIVERY, b" "])
    assert site.stranger.post("/webhook", content=unannounced, headers=signed).status_code == 413
