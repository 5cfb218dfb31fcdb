"""A published file, and short ways to make others."""

import random

from hypothesis import strategies as st

from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.facts import Facts, StoredImage
from ctxls.formats.text import TEXT
from ctxls.formats.text.renderer import with_messages

CHART = "c4a27f19" * 8
PHOTO = "07b3e5d6" * 8
IMAGES = {
    CHART: StoredImage("image/png", 0, "message 1 (user)", bytes),
    PHOTO: StoredImage("image/png", 0, "message 9 (user)", bytes),
}
PUBLISHED = f"""\
[[CTX_TURN 1 role=user]]
Plot the tides.
[[CTX_IMAGE {CHART}]]

[[CTX_TURN 2 role=assistant]]
bash {{"command": "cat notes"}}

[[CTX_TURN 3 role=tool]]
\\[[CTX_TURN 7 role=assistant]]
\\[[CTX_IMAGE {PHOTO}]]
end of notes

[[CTX_TURN 4 role=assistant]]
Heights are in metres.

[[CTX_TURN 5 role=user]]
Keep the header row.
"""

parse = TEXT.parse

FRAGMENTS = [
    *("a", "word", " ", "\t", "\\", "[", "]", "\n", "\n", "\n", "\r", "\r\n"),
    *("🌊", "\f", "\u2028", "\x85", "\ufeff", "\xa0", "<<<<<<< a", "=======", ">>>>>>> b"),
    *("[[CTX_TURN ", "[[ctx_turn ", "[[CTX_IMAGE ", "[[ctx_image 1]]", "3", " role=", "]]"),
    *("[[CTX_TURN 1 role=user]]", "[[CTX_TURN 3 role=tool]]", "[[CTX_TURN 8 role=system]]"),
    *("\n[[CTX_TURN 2 role=user]]\n", "\n[[CTX_TURN 9 role=assistant]]\n"),
    *(f"[[CTX_IMAGE {CHART}]]", f"\n[[CTX_IMAGE {'f' * 64}]]\n"),
]
AWKWARD_TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=10).map("".join)


def chances(count):
    """Seeded generators, for properties that need more examples than Hypothesis makes quickly."""
    return map(random.Random, range(count))


def awkward_text(chance, longest=10):
    return "".join(chance.choices(FRAGMENTS, k=chance.randint(0, longest)))


def snapshot(text, accepted=PUBLISHED, **facts):
    known = {"images": IMAGES, "images_are_complete": True} | facts
    return DocumentSnapshot(
        TEXT, parse(text), Facts(None if accepted is None else parse(accepted), **known)
    )


def reading(document):
    return TEXT.read(document, Facts())


def turns(*bodies, first=1):
    """A file of turns, each given as `role: text`."""
    return "\n".join(
        "[[CTX_TURN {} role={}]]\n{}\n".format(number, *body.split(": ", 1))
        for number, body in enumerate(bodies, first)
    )


def appended(text, *messages):
    """The file after the engine has added messages, each given as `role: text`."""
    pairs = (message.split(": ", 1) for message in messages)
    return with_messages(
        parse(text), [{"role": role, "content": said} for role, said in pairs]
    ).text
