"""`context.txt` in a session with a dialect: the text format, with a line for each part."""

from dataclasses import replace
from typing import cast

from ctxls.core.format import Format
from ctxls.formats.native import checker, completion, merger, navigation, piece_edits, reader
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.text import TEXT

NATIVE = replace(
    cast(Format[NativeDocument], TEXT),
    rules=checker.RULES,
    parse=NativeDocument.parse,
    parse_block=NativeDocument.turn_type,
    check=checker.check,
    read=reader.read,
    origins=reader.origins,
    complete=completion.complete,
    highlight=navigation.highlight,
    merge=merger.merge,
    read_part=piece_edits.read_part,
    replace_part=piece_edits.replace_part,
    insert=piece_edits.insert,
    exchange=piece_edits.exchange,
    sizes=reader.sizes,
    parts=reader.parts,
    is_read_only=reader.is_read_only,
    cost=reader.cost,
    explain=navigation.explain,
    counterparts=navigation.counterparts,
    provider_findings=lambda document, facts: (),
    keeps_parts=True,
)
