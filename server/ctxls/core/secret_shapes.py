"""What credentials look like. Each shape starts with fixed text, so that a hit can be believed.

The patterns run on raw source, so they must also work inside a JSON string, where a line end is
`\\n` and a quote is `\\"`. A repetition that can fail is bounded, which keeps the search linear.
"""

from typing import NamedTuple


class Shape(NamedTuple):
    kind: str
    prefixes: tuple[str, ...]
    rest: str
    """The pattern after a prefix. If it has a group, that alone is the secret."""


def _shape(kind: str, prefixes: str, rest: str) -> Shape:
    return Shape(kind, tuple(prefixes.split("|")), rest)


_ALNUM, _HEX = "[A-Za-z0-9]", "[a-f0-9]"
_ASSIGNED = r"""[\\"']{0,4}[ \t]{0,8}[:=][ \t]{0,8}[\\"']{0,4}"""
_HAS_DIGIT = r"(?=[\w.~+/-]{0,64}\d)"
_PEM_GAP = r"(?:\s|\\{1,4}[nr])"
_PEM_LABEL = "[A-Z ]{0,12}PRIVATE KEY(?: BLOCK)?-----"
_PEM_HEADER = rf"{_PEM_GAP}++(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\\"]{{1,100}}+"
_PEM = (
    rf"{_PEM_LABEL}(?:{_PEM_HEADER}){{0,4}}+{_PEM_GAP}*+[A-Za-z0-9+/]{{32,}}+=*"
    rf"(?:{_PEM_GAP}++[A-Za-z0-9+/=]{{32,}}+)*+"
    rf"(?:(?:{_PEM_GAP}*+[A-Za-z0-9+/=]++){{0,2}}+{_PEM_GAP}*+-----END {_PEM_LABEL})?"
)

URL_PASSWORD = _shape(
    "a password in a URL",
    "://",
    r"""[\w.%+~-]{0,128}+:([^\s/@"\\`<>\[\]{}]{3,256}+)@[\w\[$]""",
)
# Where two shapes match the same text, the earlier one names it.
SHAPES = (
    _shape("an Anthropic API key", "sk-ant-", r"[a-z]{3,5}\d\d-[\w-]{40,}"),
    _shape("an OpenRouter API key", "sk-or-v1-", f"{_HEX}{{64}}"),
    _shape("an OpenAI API key", "sk-", rf"(?:proj|svcacct|admin)-[\w-]{{40,}}|{_ALNUM}{{48}}\b"),
    _shape("a model provider's API key", "sk-", rf"{_HEX}{{32}}\b"),
    _shape("a Groq API key", "gsk_", f"{_ALNUM}{{48,}}"),
    _shape("an xAI API key", "xai-", f"{_ALNUM}{{60,}}"),
    _shape("a Perplexity API key", "pplx-", f"{_ALNUM}{{48,}}"),
    _shape("a Hugging Face token", "hf_", f"{_ALNUM}{{34,}}"),
    _shape("a Replicate token", "r8_", f"{_ALNUM}{{37,}}"),
    _shape("an NVIDIA API key", "nvapi-", r"[\w-]{60,}"),
    _shape("a LangSmith API key", "lsv2_", rf"(?:pt|sk)_{_HEX}{{32}}_{_HEX}{{10}}"),
    _shape("a GitHub token", "ghp_|gho_|ghu_|ghs_|ghr_", f"{_ALNUM}{{36,}}"),
    _shape("a GitHub token", "github_pat_", r"\w{60,}"),
    _shape("a GitLab token", "glpat-|glptt-|glrt-|gldt-", r"[\w-]{20,}(?:\.[a-z0-9]{2,9}\b){0,2}"),
    _shape("an npm token", "npm_", f"{_ALNUM}{{36,}}"),
    _shape("a PyPI token", "pypi-AgE", r"[\w-]{50,}"),
    _shape("a RubyGems API key", "rubygems_", f"{_HEX}{{48}}"),
    _shape("a Docker token", "dckr_pat_|dckr_oat_", r"[\w-]{27,}"),
    _shape("an AWS access key ID", "AKIA|ASIA", r"[A-Z0-9]{16}\b"),
    _shape(
        "an AWS secret access key",
        "aws_secret_access_key|AWS_SECRET_ACCESS_KEY|SecretAccessKey|secretAccessKey",
        _ASSIGNED + r"([A-Za-z0-9+/]{40})(?![\w+/])",
    ),
    _shape("an Amazon Bedrock API key", "ABSK", r"[A-Za-z0-9+/]{100,}=*"),
    _shape("an Azure storage key", "AccountKey=", r"([A-Za-z0-9+/]{86}==)"),
    _shape("a Google API key", "AIza", r"[\w-]{35}(?![\w-])"),
    _shape("a Google OAuth client secret", "GOCSPX-", r"[\w-]{28,}"),
    _shape("a Google access token", "ya29.", r"[\w-][\w.-]{48,}[\w-]"),
    _shape("a DigitalOcean token", "dop_v1_|doo_v1_|dor_v1_", f"{_HEX}{{64}}"),
    _shape("a Vault token", "hvs.|hvb.", r"[\w-]{80,}"),
    _shape("a Doppler token", "dp.pt.", f"{_ALNUM}{{40,}}"),
    _shape("a Supabase token", "sbp_", f"{_HEX}{{40}}"),
    _shape("a Slack token", "xoxa-|xoxb-|xoxp-|xoxr-|xoxs-", r"\d{8,}-[A-Za-z0-9-]{16,}"),
    _shape("a Slack token", "xapp-", rf"\d-[A-Z0-9]{{8,16}}-\d{{8,16}}-{_ALNUM}{{32,}}"),
    _shape("a Slack webhook", "hooks.slack.com/services/", r"(T\w{6,14}/B\w{6,14}/\w{20,})"),
    _shape("a Discord webhook", "discord.com/api/webhooks/", r"\d{16,22}/([\w-]{60,})"),
    _shape("a Telegram bot token", ":AA", r"(?<=\d{8}:AA)([\w-]{33})(?![\w-])"),
    _shape("a Stripe live key", "sk_live_|rk_live_", f"{_ALNUM}{{24,}}"),
    _shape("a webhook signing secret", "whsec_", r"[A-Za-z0-9+/]{32,}=*"),
    _shape("a Square token", "sq0atp-|sq0csp-", r"[\w-]{22,}"),
    _shape("a Shopify token", "shpat_|shpca_|shppa_|shpss_", "[A-Fa-f0-9]{32}"),
    _shape("a SendGrid API key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    _shape("an Atlassian API token", "ATATT3", r"[\w=-]{100,}"),
    _shape("a Linear API key", "lin_api_", f"{_ALNUM}{{40}}"),
    _shape("a Notion token", "ntn_", rf"\d{{11}}{_ALNUM}{{35}}"),
    _shape("a Postman API key", "PMAK-", f"{_HEX}{{24}}-{_HEX}{{34}}"),
    _shape("a Grafana token", "glsa_", f"{_ALNUM}{{32}}_[A-Fa-f0-9]{{8}}"),
    _shape("a Sentry token", "sntryu_", f"{_HEX}{{64}}"),
    _shape("a JSON Web Token", "eyJ", r"[\w-]{10,1000}+\.eyJ[\w-]{10,4000}+\.[\w-]{20,}"),
    _shape("an age secret key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    _shape("a private key", "-----BEGIN ", _PEM),
    URL_PASSWORD,
    _shape("a bearer token", "Authorization: Bearer ", _HAS_DIGIT + r"([\w.~+/-]{24,}=*)"),
    _shape("an API key", "API_KEY|api_key", rf"{_ASSIGNED}{_HAS_DIGIT}({_ALNUM}{{32,}})"),
)
