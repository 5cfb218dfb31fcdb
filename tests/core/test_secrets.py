"""The samples are put together here, so that no scanner takes this file for a leak."""

import json
import random
import string

import pytest

from ctxls.core.inert import excerpt
from ctxls.core.secret_shapes import SHAPES as KNOWN_SHAPES
from ctxls.core.secrets import REDACTED, find_secrets, mask_secrets
from support.messages import REAL_LOG

HEX = "0123456789abcdef"
UPPER = string.ascii_uppercase + string.digits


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
    ("OpenRouter", "sk-or-v1-", noise(64, HEX)),
    ("model provider", "sk-", noise(32, HEX)),
    ("Groq", "gsk_", noise(52)),
    ("xAI", "xai-", noise(80)),
    ("Perplexity", "pplx-", noise(48)),
    ("Hugging Face", "hf_", noise(34, string.ascii_letters)),
    ("Replicate", "r8_", noise(37)),
    ("NVIDIA", "nvapi-", noise(64)),
    ("LangSmith", "lsv2_pt_", f"{noise(32, HEX)}_{noise(10, HEX)}"),
    ("GitLab", "glpat-", noise(20)),
    ("npm", "npm_", noise(36)),
    ("PyPI", "pypi-AgE", noise(150)),
    ("RubyGems", "rubygems_", noise(48, HEX)),
    ("Docker", "dckr_pat_", noise(27)),
    ("Bedrock", "ABSK", noise(128)),
    ("Google OAuth", "GOCSPX-", noise(28)),
    ("Google access", "ya29.", noise(160)),
    ("DigitalOcean", "dop_v1_", noise(64, HEX)),
    ("Vault", "hvs.", noise(95)),
    ("Doppler", "dp.pt.", noise(43)),
    ("Supabase", "sbp_", noise(40, HEX)),
    ("Slack", "xapp-1-", f"{noise(11, UPPER)}-{noise(13, string.digits)}-{noise(64, HEX)}"),
    ("signing secret", "whsec_", noise(32)),
    ("Square", "sq0atp-", noise(22)),
    ("Shopify", "shpat_", noise(32, HEX)),
    ("SendGrid", "SG.", f"{noise(22)}.{noise(43)}"),
    ("Atlassian", "ATATT3", noise(186)),
    ("Linear", "lin_api_", noise(40)),
    ("Notion", "ntn_", noise(11, string.digits) + noise(35)),
    ("Postman", "PMAK-", f"{noise(24, HEX)}-{noise(34, HEX)}"),
    ("Grafana", "glsa_", f"{noise(32)}_{noise(8, HEX)}"),
    ("Sentry", "sntryu_", noise(64, HEX)),
    ("JSON Web Token", "eyJ", f"{noise(33)}.eyJ{noise(400)}.{noise(43)}"),
    ("age", "AGE-SECRET-KEY-1", noise(58, UPPER)),
]
IN_CONTEXT = [
    ("postgres://app:", "hunter2!", "@db.internal/tides"),
    ("redis://:", "p%40ss-w0rd", "@[::1]:6379"),
    ("aws_secret_access_key = ", noise(40), "\n"),
    ('{"SecretAccessKey": "', noise(39) + "/", '"}'),
    ("AccountName=tides;AccountKey=", noise(86) + "==", ";"),
    (
        "https://hooks.slack.com/services/",
        f"T{noise(10, UPPER)}/B{noise(9, UPPER)}/{noise(24)}",
        "",
    ),
    ("https://discord.com/api/webhooks/123456789012345678/", noise(68), ""),
    ("bot1234567890:AA", noise(33), "/getMe"),
    ("curl -H 'Authorization: Bearer ", "7" + noise(39), "'"),
    ('MISTRAL_API_KEY="', "7" + noise(31), '"'),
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


@pytest.mark.parametrize(("before", "secret", "after"), IN_CONTEXT)
def test_a_secret_without_a_prefix_is_known_by_what_precedes_it(before, secret, after):
    text = before + secret + after
    assert found_in(text) == found_in(json.dumps(text)) == [secret]
    assert mask_secrets(text) == f"{before}…{after}"
    assert found_in(before + REDACTED + after) == found_in(mask_secrets(text)) == []


def test_every_shape_has_a_sample():
    samples = [KEY, *(prefix + rest for _, prefix, rest in SHAPES), *map("".join, IN_CONTEXT)]
    kinds = {secret.kind for secret in find_secrets("\n".join(samples))}
    assert kinds == {shape.kind for shape in KNOWN_SHAPES}


@pytest.mark.parametrize(
    "text",
    [
        "postgres://user:password@localhost/db",
        "postgres://postgres:postgres@localhost/db",
        "https://me:${TOKEN}@host https://me:$TOKEN@host https://me:<token>@host",
        "https://{user}:{password}@host https://me:****@host https://%s:%s@host",
        "http://localhost:8080/@vite/client ssh://git@host:22/a@b",
        "Authorization: Bearer $A_LONG_NAME_OF_AN_ENVIRONMENT_VARIABLE",
        "api_key = loadTheKeyFromTheUsersConfigurationFile()",
    ],
)
def test_code_and_examples_hold_no_secret(text):
    assert found_in(text) == []


@pytest.mark.parametrize(
    ("label", "headers"),
    [
        ("RSA PRIVATE KEY", ["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A1B", ""]),
        ("PGP PRIVATE KEY BLOCK", [""]),
        ("OPENSSH PRIVATE KEY", []),
    ],
)
def test_other_kinds_of_private_key_are_found_whole(label, headers):
    key = pem(label, [*headers, noise(64), noise(12), "=" + noise(4)])
    assert found_in(key) == [key]


def test_a_token_that_is_a_password_is_one_secret():
    token = "ghp_" + noise(36)
    assert found_in(f"https://me:{token}@host/repo.git") == [token]


@each_shape
def test_an_excerpt_shows_no_secret_wherever_it_is_cut(issuer, prefix, rest):
    for lead in ("", "The key is ", "word " * 8, "a" + " " * 225):
        assert rest[-12:] not in excerpt(lead + prefix + rest)
        assert (prefix + rest)[4:16] not in excerpt(lead + prefix + rest)
    assert excerpt(f"Use {prefix}{rest}") == f"Use {(prefix + rest)[:4]}…"


@pytest.mark.skipif(not REAL_LOG.exists(), reason="needs the real log")
def test_a_real_conversation_has_no_false_finding():
    assert found_in(REAL_LOG.read_text(encoding="utf-8")) == []
