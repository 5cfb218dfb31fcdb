"""The formats, and how to tell which one a file is in."""

from ctxls.core.findings import Rule
from ctxls.core.format import AnyFormat, FormatName
from ctxls.formats import shared_rules
from ctxls.formats.structured import STRUCTURED
from ctxls.formats.text import TEXT

FORMATS: dict[FormatName, AnyFormat] = {"text": TEXT, "structured": STRUCTURED}
RULES: dict[str, Rule] = {
    rule.name: rule for rule in (*shared_rules.RULES, *TEXT.rules, *STRUCTURED.rules)
}


def format_of(file_name: str, language_id: str | None = None) -> AnyFormat:
    is_structured = file_name.lower().endswith(".json") or language_id == STRUCTURED.language_id
    return STRUCTURED if is_structured else TEXT
