"""The samples are put together here, so that no scanner takes this file for a leak."""

import json
import random
import string

import pytest

from ctxls.core.secrets import find_secrets


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def pem(label, body):
    return "\n".join([f"-----BEGIN {label}-----", *body, f"-----END {label}-----"])


SHAPES = [
    ("Anthropic", "sk-ant-api03-", noise(95)),
    ("OpenAI", "sk-proj-", noise(120)),
    ("OpenAI", "sk-", noise(48)),
    ("GitHub", "ghp_", noise(36)),
    ("GitHub", "github_pat_", f"{noise(22)}_{noise(59)}"),
    ("AWS", "AKIA", noise(16, string.ascii_uppercase + "234567")),
    ("Google", "AIza", noise(35)),
    ("Slack", "xoxb-", f"{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}"),
    ("Stripe", "sk_live_", noise(24)),
]
KEY = pem("RSA PRIVATE KEY", [noise(64), noise(64)[::-1], noise(10) + "=="])
each_shape = pytest.mark.parametrize(
    ("issuer", "prefix", "rest"), SHAPES, ids=[prefix for _, prefix, _ in SHAPES]
)


def found_in(text):
    return [text[slice(*secret.span)] for secret in find_secrets(text)]


@each_shape
def test_a_token_is_found_whole_and_masked(issuer, prefix, rest):
    token = prefix + rest
    for text in (token, f"export KEY={token}\n", json.dumps(f"key:\n{token}\n")):
        assert found_in(text) == [token]
    (secret,) = find_secrets(token)
    assert issuer in secret.kind
    assert secret.masked == token[:4] + "…"


@each_shape
def test_a_placeholder_is_not_found(issuer, prefix, rest):
    for filler in ("X" * len(rest), "0" * len(rest), rest[:-7] + "EXAMPLE", "...", "<your key>"):
        assert found_in(prefix + filler) == []


@each_shape
def test_the_middle_of_a_word_is_not_a_token(issuer, prefix, rest):
    assert found_in("ta" + prefix + rest) == []


@pytest.mark.parametrize("written", [KEY, KEY.replace("\n", "\r\n"), json.dumps(KEY)[1:-1]])
def test_a_private_key_is_found_whole(written):
    assert found_in(f"cat id_rsa\n{written}\nnext") == [written]


def test_a_private_key_that_was_cut_short_is_found():
    start = "\n".join(KEY.split("\n")[:2])
    assert found_in(start + "\n(cut)") == [start]


@pytest.mark.parametrize(
    "text", [pem("PRIVATE KEY", ["..."]), pem("PUBLIC KEY", [noise(64)]), noise(64, "0123abcdef")]
)
def test_what_holds_no_key_is_not_found(text):
    assert found_in(text) == []
