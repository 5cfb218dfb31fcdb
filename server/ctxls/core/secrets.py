"""Finds credentials by their issuers' fixed prefixes. Few patterns, so that a hit can be believed.

A pattern runs only on a text that holds its clue, since a plain search costs far less. They run on
raw source, so they must also work inside a JSON string, where a line end is `\\n`.
"""

import re
from typing import NamedTuple

from ctxls.core.spans import Span


class Secret(NamedTuple):
    kind: str
    span: Span
    masked: str


_PEM_GAP = r"(?:\s|\\[nr])"
_PEM = (
    rf"-----BEGIN [A-Z ]{{0,12}}PRIVATE KEY-----{_PEM_GAP}*+[A-Za-z0-9+/]{{32,}}+=*"
    rf"(?:{_PEM_GAP}++[A-Za-z0-9+/=]{{32,}}+)*+"
    rf"(?:{_PEM_GAP}*+[A-Za-z0-9+/=]*+{_PEM_GAP}*+-----END [A-Z ]{{0,12}}PRIVATE KEY-----)?"
)
_PATTERNS = [
    (kind, clue, re.compile(pattern, re.ASCII))
    for kind, clue, pattern in [
        ("an Anthropic API key", "sk-ant-", r"sk-ant-[a-z]{3,5}\d\d-[\w-]{40,}"),
        ("an OpenAI API key", "sk-", r"sk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{48}\b)"),
        ("a GitHub token", "gh", r"gh[pousr]_[A-Za-z0-9]{36,}"),
        ("a GitHub token", "github_pat_", r"github_pat_\w{60,}"),
        ("an AWS access key ID", "IA", r"A[KS]IA[A-Z0-9]{16}\b"),
        ("a Google API key", "AIza", r"AIza[\w-]{35}(?![\w-])"),
        ("a Slack token", "xox", r"xox[abprs]-\d{8,}-[A-Za-z0-9-]{16,}"),
        ("a Stripe live key", "sk_live_", r"sk_live_[A-Za-z0-9]{24,}"),
        ("a private key", "PRIVATE KEY", _PEM),
    ]
]
_INSIDE_A_WORD = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])\w")
_FEWEST_DISTINCT_CHARACTERS = 6
_SHOWN_CHARACTERS = 4


def find_secrets(text: str) -> tuple[Secret, ...]:
    return tuple(
        Secret(kind, Span(*found.span()), found[0][:_SHOWN_CHARACTERS] + "…")
        for kind, clue, pattern in _PATTERNS
        if clue in text
        for found in pattern.finditer(text)
        if not _INSIDE_A_WORD.match(text, found.start()) and not _is_placeholder(found[0])
    )


def _is_placeholder(token: str) -> bool:
    varying_half = token[len(token) // 2 :]
    return token.endswith("EXAMPLE") or len(set(varying_half)) < _FEWEST_DISTINCT_CHARACTERS
