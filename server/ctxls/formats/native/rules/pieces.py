"""Rules about what an edited turn holds."""

import json
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise
from typing import NoReturn

from ctxls.conversation.items import Item
from ctxls.conversation.pieces import DIRECTIVES, PieceKind, is_unplaced_mark
from ctxls.core.findings import Finding, Fix, Rule, Severity
from ctxls.core.inert import excerpt
from ctxls.core.limits import MAX_JSON_DEPTH
from ctxls.core.nesting_limit import is_too_deep
from ctxls.core.parts import Call, Result
from ctxls.core.spans import Edit, Span, apply_edits
from ctxls.formats.json_text.decoder import decode_at, decode_rest, skip_gap
from ctxls.formats.json_text.scanner import scan_document
from ctxls.formats.native import piece_edits, syntax
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.renderer import render_turn
from ctxls.formats.native.review import Review
from ctxls.formats.native.rules.consequences import DROPPED_PART
from ctxls.formats.text.rules.escapes import escape_fix

UNKNOWN_PART = Rule(
    "unknown-part",
    Severity.ERROR,
    "A `CTX_PART` line names an ID that this session has never had. IDs cannot be invented or "
    "copied from another session.",
    example="[[CTX_PART 0badf00d thinking]]",
    remedy="Use the nearest ID of this turn, or remove the line.",
)
MISPLACED_MARKER = Rule(
    "misplaced-marker",
    Severity.ERROR,
    "A part stands where no provider takes it: a call or thinking outside an assistant turn, an "
    "image inside one, or a result anywhere but at the start of a tool turn.",
    remedy="Move the line, escape it or remove it.",
)
INVALID_ARGUMENTS = Rule(
    "invalid-arguments",
    Severity.ERROR,
    "The lines after `CTX_CALL` are that call's arguments, and must be one JSON object, unless "
    "the tool takes free text.",
    example='[[CTX_CALL toolu_01 bash]]\n{"command": "ls",}',
    remedy="Mend the JSON. To write prose after a call, put [[CTX_TEXT]] before it.",
)
READ_ONLY_TURN = Rule(
    "read-only-turn",
    Severity.ERROR,
    "The agent's opening instructions cannot be edited, nor can a system message that holds tools "
    "or settings. Under `--self-edit` no system message can. One that is deleted goes back to its "
    "place, which is only a warning.",
    remedy="Restore it (safe).",
)
QUOTED_SYSTEM_MESSAGE = Rule(
    "quoted-system-message",
    Severity.INFORMATION,
    "A system message was changed, so it is sent as user text, labelled as quoted. No edit puts "
    "words into a system message.",
)
RULES = (UNKNOWN_PART, MISPLACED_MARKER, INVALID_ARGUMENTS, READ_ONLY_TURN, QUOTED_SYSTEM_MESSAGE)


def piece_findings(document: NativeDocument, review: Review) -> Iterator[Finding]:
    history, fixed = review.conversation.history, review.conversation.fixed
    for index, item in review.rewritten.items():
        original = history.original(item.id)
        if item is original:
            continue
        if original and item.id in fixed:
            yield _edited_system_turn(document, index, original)
            continue
        yield from _in_turn(document, review, index, item, original)
        if item.spelling.role == "system" and item.role == "user":
            yield QUOTED_SYSTEM_MESSAGE.at(
                document.blocks[index].head.shifted(document.starts[index]),
                "This system message was changed, so it will be sent as quoted user text.",
            )
    shown = {item.id for item in review.changed.values() if item}
    for change in review.changes:
        gone = review.state.items[change.old_start : change.old_end]
        if any(item and item.id in fixed and item.id not in shown for item in gone):
            index = min(change.new_start, len(document.blocks) - 1)
            place = document.blocks[index].head.shifted(document.starts[index])
            message = "The system turn that stood here is read-only, and will be put back."
            yield Finding(READ_ONLY_TURN.name, Severity.WARNING, place, message)


def _edited_system_turn(document: NativeDocument, index: int, original: Item) -> Finding:
    turn = document.blocks[index]

    def fixes() -> list[Fix]:
        source = render_turn(turn.number or original.id, original.spelling)
        edit = Edit(turn.start, turn.length, source).shifted(document.starts[index])
        return [Fix("Restore the system turn", (edit,), safe=True)]

    return READ_ONLY_TURN.at(
        turn.head.shifted(document.starts[index]),
        "This system turn is the agent's own, and cannot be edited. Restore it, and put what you "
        "want to say in a note.",
        fixes,
    )


def _in_turn(
    document: NativeDocument, review: Review, index: int, item: Item, original: Item | None
) -> Iterator[Finding]:
    turn, dialect = document.blocks[index], review.conversation.dialect
    own = original.spelling.pieces if original and original.role == turn.spelled_role else ()
    for number, placed in enumerate(turn.placed[: len(item.spelling.pieces)]):
        piece, part = placed.piece, item.part_at(number)
        if isinstance(part, Result) and (number or turn.spelled_role != "tool"):
            yield _misplaced(document, index, number, "A result must open a turn of role=tool.")
        elif piece in own or is_unplaced_mark(piece):
            continue
        elif part and not dialect.can_hold(part, item.role):
            reason = f"The provider takes no such part in a turn of role={item.role}."
            yield _misplaced(document, index, number, reason)
        elif piece.kind is PieceKind.PART and part is None and piece not in DIRECTIVES:
            yield _absent_part(document, review, index, number, original)
        elif isinstance(part, Call) and part.takes_json:
            is_own = any(each.kind is PieceKind.CALL and each.text == piece.text for each in own)
            yield from () if is_own else _invalid_arguments(document, index, number)


def _misplaced(document: NativeDocument, index: int, number: int, reason: str) -> Finding:
    line = document.blocks[index].placed[number].head.shifted(document.starts[index])
    return MISPLACED_MARKER.at(
        line,
        f"{reason} Move this line, escape it or remove it.",
        lambda: [
            escape_fix(line.start, safe=False),
            Fix("Remove the part", (piece_edits.remove_piece(document, index, number),)),
        ],
    )


def _absent_part(
    document: NativeDocument, review: Review, index: int, number: int, original: Item | None
) -> Finding:
    turn = document.blocks[index]
    piece, line = (
        turn.placed[number].piece,
        turn.placed[number].head.shifted(document.starts[index]),
    )
    removal = Fix(
        "Remove the line", (piece_edits.remove_piece(document, index, number),), safe=True
    )
    if piece.id in review.state.known_parts:
        message = "This part is valid only in its own message, so it will not be sent from here."
        return DROPPED_PART.at(line, message, lambda: [removal])

    def fixes() -> Iterator[Fix]:
        own = original.spelling.pieces if original else ()
        lost = (p for p in own if p.kind is PieceKind.PART and p not in turn.spelling.pieces)
        for marker in get_close_matches(
            syntax.marker_line(piece), map(syntax.marker_line, lost), 1
        ):
            yield Fix(f"Restore {marker}", (Edit(*line, marker),), safe=True)
        yield Fix(removal.title, removal.edits)

    return UNKNOWN_PART.at(
        line,
        f"This session has no part {excerpt(piece.id, 24)}. Use the ID that this turn had, or "
        "remove the line.",
        fixes,
    )


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def _invalid_arguments(document: NativeDocument, index: int, number: int) -> Iterator[Finding]:
    turn = document.blocks[index]
    placed = turn.placed[number]
    source, start = turn.source(placed.text), document.starts[index] + placed.text.start
    offset = 0
    try:
        value = json.loads(source, parse_constant=_refuse_constant)
        if not isinstance(value, dict):
            problem = "they must be an object"
        elif is_too_deep(value):
            raise RecursionError
        else:
            return
    except json.JSONDecodeError as error:
        problem, offset = error.msg[0].lower() + error.msg[1:].removesuffix(" at"), error.pos
    except RecursionError:
        problem = f"they nest more than {MAX_JSON_DEPTH} deep"
    except ValueError as error:
        problem = excerpt(str(error))
    place = Span(start + offset, start + min(offset + 1, len(source)))
    yield INVALID_ARGUMENTS.at(
        place if source else placed.head.shifted(document.starts[index]),
        f"The arguments of this call are not valid JSON: {problem}.",
        lambda: _argument_fixes(source, start, document.line_end),
    )


def _argument_fixes(source: str, start: int, line_end: str) -> Iterator[Fix]:
    """Each leaves a JSON object, and keeps all that was typed."""
    decoded = decode_at(source, skip_gap(source, 0))
    if decoded and isinstance(decoded.value, dict):
        gap = Span(decoded.end, skip_gap(source, decoded.end)).shifted(start)
        edit = Edit(*gap, line_end + syntax.TEXT_LINE + line_end)
        yield Fix("Make what follows the arguments a text of its own", (edit,))
        return
    fixes = [flaw.fix for flaw in scan_document(source, 0) if flaw.fix]
    edits = [edit for fix in fixes for edit in fix.edits]
    if all(one.end <= other.start for one, other in pairwise(edits)):
        mended = decode_rest(apply_edits(source, edits), 0)
        if mended and isinstance(mended.value, dict):
            title = fixes[0].title if len(fixes) == 1 else "Mend the JSON"
            is_certain = all(fix.safe for fix in fixes)
            yield Fix(title, tuple(edit.shifted(start) for edit in edits), is_certain)
