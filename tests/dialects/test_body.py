"""A body that is split with an earlier history in mind equals one that is split afresh."""

import json
import random

import pytest

from ctxls.dialects.endpoints.body import Body, UnreadableBodyError

MESSAGES = [{"role": "user", "content": "yes"}, {"role": "assistant", "content": '"],'}, 1, 12, []]
LAYOUTS = [{"separators": (",", ":")}, {}, {"indent": 1}]


def outcome(parse):
    try:
        body = parse()
        return body.joined(), body.elements("messages")
    except UnreadableBodyError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(5))
def test_an_earlier_history_changes_nothing(seed):
    chance = random.Random(seed)
    for _ in range(400):
        old, new = (chance.choices(MESSAGES, k=chance.randrange(4)) for _ in range(2))
        layout = chance.choice(LAYOUTS)
        earlier = Body.parse(json.dumps({"messages": old}, **layout).encode()).elements("messages")
        history = chance.choice([old + new, old + new, new + old, [old], old[1:], "text"])
        members = [("messages", history), ("examples", chance.choice([old, None])), ("n", 1)]
        chance.shuffle(members)
        data = json.dumps(dict(members), **layout).encode()
        data = chance.choice([data] * 5 + [data[:-1], data[:-1] + b',"messages":[3]}'])
        assert outcome(
            lambda data=data, earlier=earlier: Body.parse_after(data, "messages", earlier)
        ) == outcome(lambda data=data: Body.parse(data)), data


def test_what_is_known_is_not_read_again():
    earlier = [b'{"content":"Hello."}', b'{"content":"Hi."}']
    data = b'{"messages":[%b,%b,{"content":"Bye."}]}' % tuple(earlier)
    *known, new = Body.parse_after(data, "messages", earlier).elements("messages")
    assert (list(map(id, known)), new) == (list(map(id, earlier)), b'{"content":"Bye."}')


@pytest.mark.parametrize("changed", [1, 32, 33, 70, 99])
def test_a_long_history_is_known_up_to_its_first_change(changed):
    earlier = [b'{"content":"%d"}' % number for number in range(100)]
    history = [*earlier[:changed], b'{"content":"new"}', *earlier[changed + 1 :]]
    found = Body.parse_after(b'{"messages":[%b]}' % b",".join(history), "messages", earlier)
    elements = found.elements("messages")
    assert elements == history
    assert list(map(id, elements[:changed])) == list(map(id, earlier[:changed]))
