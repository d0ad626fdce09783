import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from undraft.rules.secrets import MASK, Scrubber, secrets_in_file, secrets_in_variable

SECRET = 'made/up "Secret"+4711'
PRIVATE_KEY = (
    "-----BEGIN " + "RSA PRIVATE KEY-----\n" + ("Ab1+" * 16 + "\n") * 3 + "Ab==\n-----END RSA PRIVATE KEY-----"
)
# Built from parts, so that no scanner takes this file for a leak.
KEYS = [
    "ghp_" + "aB1" * 12,
    "github_pat_" + "aB1_" * 20,
    "glpat-" + "aB1-" * 5,
    "sk-ant-" + "api03-aB1" * 5,
    "sk-" + "aB12" * 12,
    "AKIA" + "AB12" * 4,
    "AIza" + "aB1-c" * 7,
    "xoxb-" + "1234-aB" * 4,
    "sk_live_" + "aB12" * 6,
    "npm_" + "aB1" * 12,
    PRIVATE_KEY,
    PRIVATE_KEY.replace("\n", "\\n"),
    PRIVATE_KEY.replace("\n", "\r\n    "),
]


@pytest.mark.parametrize("key", KEYS)
def test_well_known_keys_are_masked_without_being_held(key):
    assert Scrubber()(f"key = '{key}';") == f"key = '{MASK}';"


@pytest.mark.parametrize(
    "text",
    [
        "risk-admin-dashboard-for-the-whole-company",
        "AKIAIOSFODNN7EXAMPLE",
        "ghp_ is the prefix, as in ghp_xxx",
        'if line == "-----BEGIN RSA PRIVATE KEY-----":',
        "commit 52e4c63467d876f152e4c63467d876f152e4c634",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert Scrubber(["short", ""])(f"short {text}") == f"short {text}"


@pytest.mark.parametrize("spelling", [SECRET, json.dumps(SECRET)[1:-1], quote(SECRET, safe="")])
def test_a_held_secret_is_masked_however_it_is_escaped(spelling):
    assert Scrubber([SECRET])(f"a {spelling} b {spelling}") == f"a {MASK} b {MASK}"


@pytest.mark.parametrize("before", ["", "a", "ab", "x-access-token:"])
def test_a_held_secret_is_masked_inside_base64(before):
    assert MASK in Scrubber([SECRET])(base64.b64encode(f"{before}{SECRET}!".encode()).decode())


def test_overlapping_secrets_leave_nothing_between_them():
    assert Scrubber(["abcdefgh", "efghijkl"])("<abcdefghijkl>") == f"<{MASK}>"


def test_one_scrubber_learns_what_another_holds():
    scrubber = Scrubber(["first-secret"])
    scrubber.update(Scrubber([SECRET]))
    assert scrubber(f"first-secret {SECRET}") == f"{MASK} {MASK}"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(), st.text('abcXYZ019+/\\"é', min_size=6), st.text())
def test_a_held_secret_never_survives(before, secret, after):
    assert secret not in Scrubber([secret])(before + secret + after)


@pytest.mark.parametrize(
    ("name", "value", "held"),
    [
        ("GH_TOKEN", "made-up-value", ["made-up-value"]),
        ("DB_PASS", "made-up-value", ["made-up-value"]),
        ("DATABASE_URL", "postgres://app:p%40ss4711word@db/app", ["p%40ss4711word", "p@ss4711word"]),
        ("DATABASE_URL", "postgres://postgres:postgres@db/app", [":postgres@"]),
        ("TOKENIZERS_PARALLELISM", "false-or-true", []),
        ("SSH_AUTH_SOCK", "/run/agent.4711", []),
        ("API_KEY_FILE", "keys/made-up", []),
        ("KEYBOARD", "international", []),
    ],
)
def test_a_variable_is_held_by_its_name_or_its_password(name, value, held):
    assert secrets_in_variable(name, value) == held


@pytest.mark.parametrize(
    "text",
    [
        "export API_KEY=made-up-4711\r\nDEBUG=true\r\n",
        "API_KEY='made-up-4711' # the shop's\nPASSWORD=changeme\nTOKEN=${OTHER_TOKEN}",
        '{"name": "the-shop-4711", "apiKey": "made-up-4711"}',
        "db:\n  password: made-up-4711\n",
        '[shop]\nclient_secret = "made-up-4711"',
    ],
)
def test_secrets_are_read_from_settings_files(text):
    assert secrets_in_file(text) == ["made-up-4711"]
