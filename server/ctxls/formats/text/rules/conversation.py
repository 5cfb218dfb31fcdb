"""Rules about what the conversation has lost."""

from collections.abc import Iterator

from ctxls.core.findings import Finding, Fix, Rule, Severity
from ctxls.core.format import PlainMessage
from ctxls.core.inert import counted
from ctxls.formats.shared_rules import EMPTY_CONTEXT, LOST_INSTRUCTION, NOTE_PLACEHOLDER
from ctxls.formats.text import syntax, turn_edits
from ctxls.formats.text.comparison import Comparison, Passage
from ctxls.formats.text.document import TextDocument
from ctxls.formats.text.marks import NEAR_HEADER, MarkKind
from ctxls.formats.text.turn import Turn

EMPTY_TURN = Rule(
    "empty-turn",
    Severity.HINT,
    "A turn has no text and no image, so the host drops it.",
    remedy="Remove it (safe).",
)
ORPHAN_TOOL_RESULT = Rule(
    "orphan-tool-result",
    Severity.INFORMATION,
    "The call behind a tool turn is gone, so the model reads the result as a plain observation.",
    remedy="Remove it, if it makes no sense alone. No command does that unasked.",
)
LOST_TOOL_CALLS = Rule(
    "lost-tool-calls",
    Severity.WARNING,
    "A text session stored before ctxls 0.3 holds calls in OpenAI's `tool_calls` field. The file "
    "cannot show them, so any edit drops them from the request.",
    remedy="Have the agent use `toolCall` blocks, or a session with the `openai-chat` dialect.",
)
RULES = (EMPTY_TURN, ORPHAN_TOOL_RESULT, LOST_TOOL_CALLS)


def lost_tool_calls(comparison: Comparison) -> Iterator[Finding]:
    if count := comparison.facts.unshown_calls:
        yield LOST_TOOL_CALLS.at(
            comparison.document.line_span(0),
            f"This edit will drop {counted(count, 'call')} that the agent gave as `tool_calls`, "
            "which the file cannot show. Say in a note what the model should remember of them.",
        )


def empty_context(document: TextDocument) -> Iterator[Finding]:
    def fixes() -> list[Fix]:
        note = turn_edits.insert(document, None, PlainMessage("user", (NOTE_PLACEHOLDER,)))
        return [Fix("Add a note", tuple(note), automatic=False)]

    if not any(turn.size for turn in document.blocks):
        yield EMPTY_CONTEXT.at(
            document.line_span(0),
            "No message is left, so the host will refuse the file. Add at least a note.",
            fixes,
        )


def empty_turn(comparison: Comparison, index: int) -> Finding:
    document = comparison.document
    return EMPTY_TURN.at(
        comparison.absolute(index, document.blocks[index].head),
        "This turn is empty, so the host will drop it. Remove it, or give it some text.",
        lambda: [Fix("Remove the empty turn", tuple(turn_edits.delete(document, [index])), True)],
    )


def orphan_tool_results(comparison: Comparison) -> Iterator[Finding]:
    orphans: set[int] = set()
    for passage in comparison.passages:
        orphans.update(_orphans_in(passage))
        if passage.change.new_end not in orphans:
            orphans.update(_orphans_after(passage))
    for index in sorted(orphans):
        if not comparison.is_logged(comparison.document.blocks[index].header_text):
            yield _orphan(comparison, index)


def _orphans_in(passage: Passage) -> Iterator[int]:
    change, comparison = passage.change, passage.comparison
    old_orphans = comparison.accepted.orphans if comparison.accepted else frozenset()
    inherited = len(old_orphans.intersection(range(change.old_start, change.old_end)))
    orphans = comparison.document.orphans.intersection(range(change.new_start, change.new_end))
    is_excused = False
    for index in sorted(orphans)[inherited:]:
        # A quoted header only seems to stand between a call and its results.
        is_excused = is_excused if index - 1 in orphans else passage.is_quoted(index - 1)
        if not is_excused and not passage.is_forged(index):
            yield index


def _orphans_after(passage: Passage) -> range:
    change, comparison = passage.change, passage.comparison
    accepted = comparison.accepted
    if not accepted or change.old_end in accepted.orphans or not _lost_its_call(passage, accepted):
        return range(0)
    return comparison.document.results_from(change.new_end)


def _lost_its_call(passage: Passage, accepted: TextDocument) -> bool:
    """Whether the edit parted the results that follow the passage from their call."""
    change = passage.change
    old = accepted.voices[change.old_start : change.old_end].rstrip("t")
    new = passage.comparison.document.voices[change.new_start : change.new_end].rstrip("t")
    if new.endswith("u"):
        return not passage.is_quoted(change.new_start + len(new) - 1)
    return not new and old.endswith("a")


def _orphan(comparison: Comparison, index: int) -> Finding:
    document = comparison.document

    def fixes() -> Iterator[Fix]:
        if document.size > document.blocks[index].size:
            edits = tuple(turn_edits.delete(document, [index]))
            # The result may be the only evidence of what happened.
            yield Fix("Remove the tool result", edits, automatic=False)

    return ORPHAN_TOOL_RESULT.at(
        comparison.absolute(index, document.blocks[index].head),
        "This result's call is gone, so the model will read it as a plain observation. Remove "
        "it if it makes no sense alone.",
        fixes,
    )


def lost_instruction(comparison: Comparison) -> Iterator[Finding]:
    accepted, base = comparison.accepted, comparison.facts.base
    if accepted is None or (index := accepted.latest_instruction) is None:
        return
    instruction = accepted.blocks[index]
    for passage in comparison.passages:
        if passage.change.old_start <= index < passage.change.old_end:
            unseen = isinstance(base, TextDocument) and not _holds(base, instruction)
            if not unseen and not _survives(instruction, passage):
                yield _lost_instruction(passage, index, instruction)


def _holds(document: TextDocument, wanted: Turn) -> bool:
    return any(turn.content == wanted.content for turn in reversed(document.blocks))


def _survives(instruction: Turn, passage: Passage) -> bool:
    """Whether it is still there: reworded, moved, joined to another turn, or under a bad header."""
    users = [
        turn
        for index, turn in enumerate(passage.turns, passage.change.new_start)
        if turn.role == "user" and (turn.size or passage.is_forged(index + 1))
    ]
    if any(turn.number == instruction.number for turn in users):
        return True
    if _has_damaged_header(instruction, passage):
        return True
    if users and len(passage.turns) == len(passage.old_turns) and users[-1].header:
        return True
    lines = f"\n{instruction.body}\n"
    changed = (turn for each in passage.comparison.passages for turn in each.turns)
    return any(lines in f"\n{turn.body}\n" for turn in changed)


def _has_damaged_header(instruction: Turn, passage: Passage) -> bool:
    """Another rule then reports the header, and restoring the turn as well would repeat it."""
    if not instruction.header or not passage.lost(instruction.header_text):
        return False
    old_lines = {mark.line for turn in passage.old_turns for mark in turn.marks}
    for mark in (mark for turn in passage.turns for mark in turn.marks):
        near = NEAR_HEADER.match(mark.line) if mark.kind is MarkKind.BROKEN_HEADER else None
        resembles = near and near["number"] == instruction.header["number"]
        if (resembles or instruction.header_text in mark.line) and mark.line not in old_lines:
            return True
    return False


def _lost_instruction(passage: Passage, old_index: int, instruction: Turn) -> Finding:
    document, change = passage.comparison.document, passage.change
    later = {turn.content for turn in passage.old_turns[old_index - change.old_start + 1 :]}
    indexed = enumerate(passage.turns, change.new_start)
    before = next((index for index, turn in indexed if turn.content in later), change.new_end)

    def fixes() -> list[Fix]:
        source = instruction.text[instruction.start :]
        if not instruction.header:
            source = syntax.header_line(document.next_number, "user") + document.line_end + source
        return [Fix("Restore the instruction", (turn_edits.place(document, before, source),), True)]

    nearest = min(before, len(document.blocks) - 1)
    summary = instruction.entry.summary if instruction.entry else ""
    return LOST_INSTRUCTION.at(
        passage.comparison.absolute(nearest, document.blocks[nearest].head),
        f"The latest user message (“{summary}”) is gone, so the model may not know "
        "what it was asked. Restore it, or say it again in a note.",
        fixes,
    )
