"""The fixes for a refusal that no rule explains, from the one that keeps most.

Each rung is worked out from the turns as they were before any guess. So the rung that was tried
is the one whose result the file holds, and applying the next takes that guess back.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from ctxls.conversation.items import Item
from ctxls.conversation.pieces import (
    BLANK_THINKING,
    WITHOUT_EXTRA_FIELDS,
    WITHOUT_ID,
    Piece,
    Spelling,
    spell_name,
)
from ctxls.core.facts import Facts
from ctxls.core.findings import Fix
from ctxls.core.inert import counted
from ctxls.core.parts import Call, Image, Opaque, Part, Result, Text, Thinking
from ctxls.core.reminders import is_quoted_result
from ctxls.dialects.extra_fields import extra_fields
from ctxls.dialects.providers import clues, mends
from ctxls.formats.native import piece_edits
from ctxls.formats.native.document import NativeDocument
from ctxls.formats.native.facts import Evidence, Refusal
from ctxls.formats.native.review import Review
from ctxls.formats.native.rules import guesses

_MOST_ROUNDS_ON_SUSPECTS = 3
_MOST_AUTOMATIC_ROUNDS = 5


class _Rung(NamedTuple):
    title: str
    turns: dict[int, Spelling]
    """By the index of the block."""


class _Suspect(NamedTuple):
    block: int
    piece: int
    part: Part


class Ladder:
    def __init__(
        self, document: NativeDocument, review: Review, facts: Facts, refusal: Refusal
    ) -> None:
        self._document, self._facts, self._refusal = document, facts, refusal
        self._conversation = conversation = review.conversation
        self._dialect = conversation.dialect
        self._shown = {
            index: item
            for index, item in enumerate(review.items[: review.block_count])
            if item and item.segment.is_sent and item.id not in conversation.fixed
        }
        self._guessed = dict(self._originals_of_guesses()) if refusal.rounds else {}
        self._items = self._shown | self._guessed

    def fixes(self) -> Iterator[Fix]:
        near: list[Callable[[], _Rung]] = [self._mend, self._drop, self._flatten_exchanges]
        rungs = [*near, self._flatten_all, self._empty_exchanges]
        start = len(near) if self._refusal.rounds >= _MOST_ROUNDS_ON_SUSPECTS else 0
        if self._guessed:
            tried = (at + 1 for at, rung in enumerate(rungs) if self._is_in_place(rung()))
            start = max([start, *tried])
        is_automatic, is_first = self._refusal.rounds < _MOST_AUTOMATIC_ROUNDS, True
        if not is_automatic:
            yield from self._taking_back()
        for at in range(start, len(rungs)):
            # An editor asks for every fix whenever the cursor is here, and the last two are large.
            if (is_first or at < len(near)) and self._changes((rung := rungs[at]()).turns):
                title = rung.title + ", and take back the last guess" * self._takes_back(rung)
                yield self._fix(_Rung(title, rung.turns), is_automatic)
                is_first = False
        if is_automatic:
            yield from self._taking_back()

    def _taking_back(self) -> Iterator[Fix]:
        if self._guessed:
            yield self._fix(_Rung("Take back the guesses, which did not help", {}), True)

    def _originals_of_guesses(self) -> Iterator[tuple[int, Item]]:
        settled = set(self._refusal.settled)
        for index, item in self._shown.items():
            original = self._conversation.history.original(item.id)
            is_open = original is not item and item.id not in settled
            if original and is_open and guesses.is_guess(item, original, self._dialect):
                yield index, original

    def _changes(self, turns: dict[int, Spelling]) -> dict[int, Spelling]:
        return {at: new for at, new in turns.items() if new != self._items[at].spelling}

    def _is_in_place(self, rung: _Rung) -> bool:
        return self._changes(rung.turns) == {at: self._shown[at].spelling for at in self._guessed}

    def _takes_back(self, rung: _Rung) -> bool:
        return not self._guessed.keys() <= self._changes(rung.turns).keys()

    def _fix(self, rung: _Rung, is_automatic: bool) -> Fix:
        turns = {at: item.spelling for at, item in self._guessed.items()} | rung.turns
        edits = (
            piece_edits.replace_turn(self._document, at, new)
            for at, new in sorted(turns.items())
            if new != self._shown[at].spelling
        )
        return Fix(rung.title, tuple(edits), automatic=is_automatic)

    @cached_property
    def _suspects(self) -> list[_Suspect]:
        """A suspect turn or result stands for all that it holds."""
        indexes = {item.id: index for index, item in self._items.items()}
        found = []
        for item_id, piece in self._refusal.places:
            if (index := indexes.get(item_id)) is not None:
                parts = dict(guesses.parts_of(self._items[index]))
                is_whole = piece not in parts or isinstance(parts[piece], Result)
                found += [_Suspect(index, *e) for e in parts.items() if is_whole or e[0] == piece]
        return found

    @cached_property
    def _exchanges(self) -> list[int]:
        blocks: set[int] = set()
        for suspect in self._suspects:
            if suspect.block not in blocks:
                blocks.update([suspect.block, *piece_edits.exchange(self._document, suspect.block)])
        return sorted(blocks.intersection(self._items))

    def _mend(self) -> _Rung:
        blocks = {each.block: self._items[each.block] for each in self._suspects}
        if self._refusal.evidence == Evidence.MISSING_THINKING:
            replies = {at: item.spelling for at, item in blocks.items()}
            lacking = {at: old for at, old in replies.items() if BLANK_THINKING not in old.pieces}
            turns = {at: Spelling(r, (BLANK_THINKING, *rest)) for at, (r, rest) in lacking.items()}
            return _Rung("Add the thinking that the provider requires, as a blank", turns)
        if (rung := self._mend_parts(renames_all=False)).turns:
            return rung
        if self._refusal.evidence == Evidence.NONE:
            return rung
        title, turns = self._mend_parts(renames_all=self._refusal.evidence == Evidence.PLACE)
        titles = dict.fromkeys([title] if turns else [])
        # Thinking and opaque parts keep their fields, so this does nothing for them.
        others = (
            each.block for each in self._suspects if not isinstance(each.part, Thinking | Opaque)
        )
        for at, item in ((at, blocks[at]) for at in dict.fromkeys(others)):
            old, wire_id = turns.get(at, item.spelling), item.segment.wire_id
            extra = extra_fields(item.segment, self._dialect)
            if extra and extra.isdisjoint(self._conversation.provider.required_fields):
                is_named = wire_id in clues.possible_ids(self._refusal.message)
                directive = WITHOUT_ID if is_named else WITHOUT_EXTRA_FIELDS
                turns[at] = old._replace(pieces=(*old.pieces, directive))
                titles[f"Send it without its {'ID' if is_named else 'extra fields'}"] = None
        return _Rung(_joined(titles), turns)

    def _mend_parts(self, *, renames_all: bool) -> _Rung:
        pieces = {at: list(self._items[at].spelling.pieces) for at in self._exchanges}
        titles: dict[str, None] = {}
        for block, at, part in self._suspects:
            new, old = guesses.mended_piece(part), self._items[block].spelling.pieces[at]
            if new != old and (title := self._title_of_mend(part, old, new)):
                pieces[block][at], titles[title] = new, None
        for block, call in self._calls_to_rename(renames_all):
            name, new_id = spell_name(call.id), mends.with_portable_id(call, str(block)).id
            for at in filter(pieces.__contains__, piece_edits.exchange(self._document, block)):
                pieces[at] = [p._replace(id=new_id) if p.id == name else p for p in pieces[at]]
            titles["Rename the call and its result"] = None
        turns = {at: self._items[at].spelling._replace(pieces=tuple(pieces[at])) for at in pieces}
        return _Rung(_joined(titles), self._changes(turns))

    def _title_of_mend(self, part: Part, old: Piece, new: Piece) -> str | None:
        if isinstance(part, Image):
            scaled = self._facts.images.get(new.id)
            is_smaller = (
                scaled and scaled.picture and part.picture and scaled.picture != part.picture
            )
            return "Scale the image down" if is_smaller else None
        if isinstance(part, Call):
            return "Shorten the tool's name" if new.name != old.name else "Mend the arguments"
        return "Replace the broken character"

    def _calls_to_rename(self, renames_all: bool) -> Iterator[tuple[int, Call]]:
        ids = {clues.id_of(each.part) for each in self._suspects}
        for block in self._exchanges:
            for call in self._items[block].segment.parts:
                if isinstance(call, Call) and call.id in ids and not mends.is_portable_id(call.id):
                    yield from (
                        [(block, call)] if renames_all or mends.is_unusual_id(call.id) else ()
                    )

    def _drop(self) -> _Rung:
        suspects = [each for each in self._suspects if self._can_drop(each)]
        pieces = defaultdict[int, set[int]](set)
        for each in suspects:
            pieces[each.block].add(each.piece)
        turns = {at: guesses.with_dropped(self._items[at], own) for at, own in pieces.items()}
        if len(suspects) == 1:
            return _Rung(f"Drop the {guesses.noun_for(suspects[0].part)}", turns)
        nouns = ", ".join(dict.fromkeys(guesses.noun_for(each.part) for each in suspects))
        return _Rung(f"Drop {counted(len(suspects), 'suspect part')} ({nouns})", turns)

    def _can_drop(self, suspect: _Suspect) -> bool:
        part, item = suspect.part, self._items[suspect.block]
        is_named = self._refusal.evidence != Evidence.NONE
        if isinstance(part, Text):
            is_this_text = self._refusal.piece == suspect.piece and not self._refusal.other_suspects
            must_stay = guesses.has_users_words(item) or guesses.is_left_by_a_fix(part.text)
            return is_named and is_this_text and not must_stay
        if isinstance(part, Opaque):
            # A compaction is all that is left of what came before it.
            return is_named or part.kind != "compaction"
        if isinstance(part, Thinking):
            return is_named or not self._conversation.provider.requires(part)
        return isinstance(part, Image)

    def _flatten_exchanges(self) -> _Rung:
        turns = {
            at: guesses.as_plain_text(self._items[at], self._dialect) for at in self._exchanges
        }
        if all(guesses.is_plain(self._items[at]) for at in turns):
            turns = {}
        return _Rung("Turn the suspect exchanges into plain text", turns)

    def _flatten_all(self) -> _Rung:
        turns = {at: guesses.as_plain_text(item, self._dialect) for at, item in self._items.items()}
        return _Rung("Turn the whole history into plain text", turns)

    def _empty_exchanges(self) -> _Rung:
        """What is left is that the provider objects to the words, as a content filter does."""
        items = {at: self._items[at] for at in self._exchanges}
        turns = {
            at: guesses.as_users_words(item, self._dialect)
            for at, item in items.items()
            if item.role != "user" or any(is_quoted_result(p.text) for p in item.spelling.pieces)
        }
        return _Rung("Drop the suspect replies and outputs, and keep your own words", turns)


def _joined(titles: dict[str, None]) -> str:
    first, *others = titles or [""]
    return ", and ".join([first, *(each[0].lower() + each[1:] for each in others)])
