"""The formats, and how to tell which one a file is in."""

from ctxls.core.format import AnyFormat, FormatName
from ctxls.formats.structured import STRUCTURED
from ctxls.formats.text import TEXT

FORMATS: dict[FormatName, AnyFormat] = {"text": TEXT, "structured": STRUCTURED}


def format_of(file_name: str, language_id: str | None = None) -> AnyFormat:
    is_structured = file_name.lower().endswith(".json") or language_id == STRUCTURED.language_id
    return STRUCTURED if is_structured else TEXT
