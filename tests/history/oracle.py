"""What a merge must give, worked out from each turn's true identity."""

from typing import NamedTuple


class Turn(NamedTuple):
    id: int
    text: str

    def __repr__(self):
        return f"{self.id}:{self.text}"

    @property
    def is_note(self):
        return self.text.startswith("note")


def texts_by_id(turns):
    return {turn.id: turn.text for turn in turns}


def touched(base, mine):
    """The turns of base that mine reworded or deleted."""
    now = texts_by_id(mine)
    return {turn.id for turn in base if now.get(turn.id) != turn.text}


def is_reordered(base, mine):
    old, own = texts_by_id(base), texts_by_id(mine)
    return [each for each in old if each in own] != [each for each in own if each in old]


def merged(base, mine, theirs, *, mine_wins=False):
    """Also returns whether both sides touched one turn in different ways."""
    old, own, result, clashes = texts_by_id(base), texts_by_id(mine), [], False
    for turn in theirs:
        was, wanted = old.get(turn.id), own.get(turn.id)
        if wanted not in (was, turn.text):
            clashes |= turn.text != was
            turn = turn._replace(text=wanted) if mine_wins or turn.text == was else turn
        result.append(turn)
    place = 0
    for turn in mine:
        if turn.id in (ids := [each.id for each in result]):
            place = ids.index(turn.id) + 1
        elif turn.text != old.get(turn.id):
            clashes |= turn.id in old
            if mine_wins or turn.id not in old:
                result.insert(place, turn)
                place += 1
    return [turn for turn in result if turn.text is not None], clashes


def outline(texts):
    """Nothing says in which order two notes at one place belong."""
    groups = [[""]]
    for text in texts:
        if text.startswith("note"):
            groups[-1].append(text)
        else:
            groups.append([text])
    return [(first, sorted(notes)) for first, *notes in groups]


def starts_like(turns, start):
    return [turn.text for turn in turns[: len(start)]] == [turn.text for turn in start]
