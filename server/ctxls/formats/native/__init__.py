"""`context.txt` in a session with a dialect: the text format, with a line for each part."""

from dataclasses import replace
from typing import cast

from ctxls.core.format import Format
from ctxls.formats.native import checking, completion, editing, merging, navigation, reading
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.text import TEXT

NATIVE = replace(
    cast(Format[NativeDocument], TEXT),
    rules=checking.RULES,
    parse=NativeDocument.parse,
    parse_block=NativeDocument.turn_type,
    check=checking.check,
    read=reading.read,
    origins=reading.origins,
    complete=completion.complete,
    highlight=navigation.highlight,
    merge=merging.merge,
    read_part=editing.read_part,
    replace_part=editing.replace_part,
    insert=editing.insert,
    exchange=editing.exchange,
    sizes=reading.sizes,
    parts=reading.parts,
    is_read_only=reading.is_read_only,
    cost=reading.cost,
    explain=navigation.explain,
    counterparts=navigation.counterparts,
    provider_findings=lambda document, facts: (),
    keeps_parts=True,
)
