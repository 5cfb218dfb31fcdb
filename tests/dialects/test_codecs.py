"""What holds of every codec, on samples and on damaged copies of them."""

import json
from copy import deepcopy
from dataclasses import replace

import pytest

from ctxls.core.errors import MalformedMessageError
from ctxls.core.parts import Call, Image, Result, Segment, Text
from ctxls.dialects.providers.table import provider_for
from ctxls.dialects.table import DIALECTS, likely_dialect
from dialects.samples import PNG, SAMPLES
from support.messages import REAL_LOG

each_dialect = pytest.mark.parametrize("name", DIALECTS)


def write(dialect, segments):
    """Groups segments into messages, as the engine does."""
    groups = []
    for segment in (piece for each in segments for piece in dialect.split(each)):
        if groups and dialect.share_message(groups[-1][-1], segment):
            groups[-1].append(segment)
        else:
            groups.append([segment])
    messages = [dialect.encode(group) for group in groups]
    return dialect.to_wire([dialect.from_wire(message) for message in messages])


def read_parts(dialect, messages):
    segments = (segment for message in messages for segment in dialect.decode(message))
    return [(segment.role, part) for segment in segments for part in segment.parts]


def parts_of(segments):
    return [(segment.role, part) for segment in segments for part in segment.parts]


def changed(part):
    if isinstance(part, Text):
        return replace(part, text=part.text + " Changed.")
    if isinstance(part, Call):
        return replace(part, arguments='{"changed": true}')
    if isinstance(part, Image):
        return replace(part, data="+/+/", media_type="image/jpeg")
    return replace(part, call_id="changed") if isinstance(part, Result) else None


def edits_of(segments):
    """Every way to change or delete one part."""
    for index, segment in enumerate(segments):
        for place, part in enumerate(segment.parts if segment.role != "system" else ()):
            versions = [(new,) for new in [changed(part)] if new]
            for version in versions if isinstance(part, Result) else [*versions, ()]:
                parts = (*segment.parts[:place], *version, *segment.parts[place + 1 :])
                if parts:
                    yield [*segments[:index], replace(segment, parts=parts), *segments[index + 1 :]]


@each_dialect
def test_a_message_is_written_as_it_was_read(name):
    dialect = DIALECTS[name]
    assert [dialect.encode(dialect.decode(each)) for each in SAMPLES[name]] == SAMPLES[name]


@each_dialect
def test_a_change_to_one_part_leaves_the_others_and_the_original(name):
    dialect, samples = DIALECTS[name], deepcopy(SAMPLES[name])
    for message in samples:
        for segments in edits_of(dialect.decode(message)):
            found, wanted = read_parts(dialect, write(dialect, segments)), parts_of(segments)
            assert found == wanted
            assert [part.cache for _, part in found] == [part.cache for _, part in wanted]
    assert samples == SAMPLES[name]


@each_dialect
def test_new_segments_can_be_written(name):
    dialect, call = DIALECTS[name], Call("a", "plot", '{"x": 1}')
    segments = [
        Segment("user", (Text("Look."), Image("image/png", PNG))),
        Segment("assistant", (Text("Drawing."), call)),
        Segment("tool", (Result("a", answers=call), Text("Drawn."))),
    ]
    assert read_parts(dialect, write(dialect, segments)) == parts_of(segments)
    assert write(dialect, segments) == write(dialect, segments)


@each_dialect
@pytest.mark.parametrize("role", ["user", "assistant"])
def test_text_can_move_to_another_role(name, role):
    dialect = DIALECTS[name]
    for message in SAMPLES[name]:
        for segment in dialect.decode(message):
            texts = tuple(part for part in segment.parts if isinstance(part, Text) and part.text)
            if texts and segment.role != "system":
                moved = [replace(segment, role=role, parts=texts)]
                assert read_parts(dialect, write(dialect, moved)) == parts_of(moved)


@each_dialect
def test_a_history_in_another_dialect_is_refused_and_recognised(name):
    for other in DIALECTS.keys() - {name}:
        guesses = []
        for message in SAMPLES[other]:
            try:
                DIALECTS[name].decode(message)
            except MalformedMessageError:
                guesses.append(likely_dialect([message]))
        assert other in guesses, (name, other)


WRONG_VALUES = [
    None,
    True,
    0,
    "",
    "text",
    "\ud83d",
    [],
    [None],
    ["a"],
    [[]],
    {},
    [{}],
    {"type": []},
]


def damaged(value):
    """Copies in which one field or item, at any depth, is missing or wrong."""
    if isinstance(value, dict):
        for name, old in value.items():
            yield {key: each for key, each in value.items() if key != name}
            yield from (value | {name: new} for new in [*WRONG_VALUES, *damaged(old)])
    elif isinstance(value, list):
        for index, old in enumerate(value):
            for new in [*WRONG_VALUES, *damaged(old)]:
                yield [*value[:index], new, *value[index + 1 :]]


@each_dialect
def test_a_damaged_message_is_refused_or_kept_whole(name):
    dialect = DIALECTS[name]
    for message in (copy for sample in SAMPLES[name] for copy in damaged(sample)):
        try:
            segments = dialect.decode(message)
        except MalformedMessageError:
            likely_dialect([message])
        else:
            assert dialect.encode(segments) == message


@pytest.mark.skipif(not REAL_LOG.exists(), reason="the real log is absent")
def test_the_real_log_is_written_as_it_was_read():
    rows = map(json.loads, REAL_LOG.read_text("utf-8").splitlines())
    messages = [row["message"] for row in rows if row["type"] == "message"]
    decoded = [DIALECTS["pi"].decode(message) for message in messages]
    assert list(map(DIALECTS["pi"].encode, decoded)) == messages
    assert not all(segment.is_sent for (segment,) in decoded)


@pytest.mark.parametrize(
    ("model", "binds"),
    [
        ("claude-opus-5-5", True),
        ("us.anthropic.claude-fable-5-1-v1:0", True),
        ("anthropic/claude-sonnet-5.5", True),
        ("claude-opus-6", True),
        ("company-alias", True),
        (None, True),
        ("claude-opus-5", False),
        ("claude-sonnet-4-20250514", False),
        ("claude-haiku-4-5@20251001", False),
        ("claude-3-7-sonnet-latest", False),
    ],
)
def test_which_models_bind_their_thinking(model, binds):
    assert provider_for(DIALECTS["anthropic"].provider, model).binds_thinking == binds
