import json
from urllib.parse import urlencode

import pytest

from tests.rig.programs import node_package
from undraft.forges.github.webhooks import EVENTS, is_signed, read_notice
from undraft.rules.errors import InputError

# The test vector in GitHub's guide to validating deliveries.
SECRET, BODY = "It's a Secret to Everybody", b"Hello, World!"
SIGNATURE = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
EMPTY_ON_EMPTY = "sha256=b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad"


@pytest.fixture(scope="module")
def examples() -> dict[str, list[dict]]:
    published = json.loads((node_package("@octokit/webhooks-examples") / "api.github.com/index.json").read_bytes())
    return {event["name"]: event["examples"] for event in published}


def test_only_the_right_signature_of_the_very_body_passes():
    assert is_signed(SECRET, BODY, SIGNATURE)
    assert not is_signed(SECRET, BODY + b"\n", SIGNATURE)
    assert not is_signed("another", BODY, SIGNATURE)
    assert not is_signed("", b"", EMPTY_ON_EMPTY)
    for wrong in (None, "", "sha256=", SIGNATURE[:-1], SIGNATURE[7:], "sha256=é\udcff"):
        assert not is_signed(SECRET, BODY, wrong)


def test_every_published_example_is_understood_or_ignored(examples: dict[str, list[dict]]):
    for event, payloads in examples.items():
        for payload in payloads:
            notice = read_notice(event, json.dumps(payload).encode())
            if event in EVENTS:
                assert notice.repository.slug == payload["repository"]["full_name"]
                assert notice.numbers or notice.commits
                assert notice.concerns_queue == (event == "issues")
            else:
                assert notice is None


def test_it_finds_the_numbers_and_commits(examples: dict[str, list[dict]]):
    def found(*events: str):
        for event in events:
            assert examples[event]
            yield from ((event, each, read_notice(event, json.dumps(each).encode())) for each in examples[event])

    for _, payload, notice in found("issues", "issue_comment"):
        assert notice.numbers == {payload["issue"]["number"]}
    for _, payload, notice in found(*(event for event in EVENTS if event.startswith("pull_request"))):
        pull = payload["pull_request"]
        assert (notice.numbers, notice.commits) == ({pull["number"]}, {pull["head"]["sha"]})
    for event, payload, notice in found("check_run", "check_suite", "workflow_run", "workflow_job"):
        assert notice.commits == {payload[event]["head_sha"]}
        assert notice.numbers == {pull["number"] for pull in payload[event].get("pull_requests", ())}
    for _, payload, notice in found("status"):
        assert notice.commits == {payload["sha"]}
    for _, payload, notice in found("push"):
        assert notice.commits == {payload["before"], payload["after"]} - {"0" * 40}


def test_a_form_encoded_delivery_reads_the_same(examples: dict[str, list[dict]]):
    text = json.dumps(examples["pull_request_review"][0])
    form = urlencode({"payload": text}).encode()
    assert read_notice("pull_request_review", form) == read_notice("pull_request_review", text.encode())


@pytest.mark.parametrize(
    "body",
    [b"", b"payload=", b"\xff", b"[]", b"{}", b"[" * 100_000]
    + [json.dumps({"repository": value}).encode() for value in (None, {"full_name": 7}, {"full_name": "../.."})],
    ids=range(9),
)
def test_a_body_that_is_no_payload_is_bad_input(body: bytes):
    with pytest.raises(InputError):
        read_notice("issues", body)
