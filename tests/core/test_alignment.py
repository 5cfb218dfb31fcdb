import random

import pytest

from ctxls.core.alignment import Change, changes, common_prefix, longest_ordered, pairs_around


def rebuilt(old, new, differences):
    items = list(old)
    for change in reversed(differences):
        items[change.old_start : change.old_end] = new[change.new_start : change.new_end]
    return items


@pytest.mark.parametrize("alphabet", [2, 5, 100])
def test_the_changes_turn_one_sequence_into_the_other(alphabet):
    chance = random.Random(alphabet)
    for _ in range(400):
        old, new = (chance.choices(range(alphabet), k=chance.randint(0, 25)) for _ in range(2))
        differences = changes(old, new)
        assert rebuilt(old, new, differences) == new
        assert all(old[left] == new[right] for left, right in pairs_around(differences, len(old)))


def test_equal_sequences_have_no_change():
    assert changes("abab", "abab") == []


def test_a_moved_item_is_one_deletion_and_one_insertion():
    assert changes("abcde", "bcdea") == [Change(0, 1, 0, 0), Change(5, 5, 4, 5)]


def test_a_few_edits_among_repeats_stay_small():
    old = ["ok", "retry"] * 2000
    new = [*old[:100], "first", *old[101:3000], "second", *old[3000:]]
    assert changes(old, new) == [Change(100, 101, 100, 101), Change(3000, 3000, 3000, 3001)]


def test_many_edits_among_repeats_still_align():
    old = ["ok", "retry", "ok"] * 600
    new = ["again" if item == "retry" else item for item in old]
    assert changes(old, new) == [Change(at, at + 1, at, at + 1) for at in range(1, len(old), 3)]


@pytest.mark.parametrize(("new", "length"), [("", 0), ("x", 0), ("abx", 2), ("abcd", 3)])
def test_common_prefix(new, length):
    assert common_prefix("abc", new) == length


def test_longest_ordered():
    assert longest_ordered(list(enumerate([4, 0, 1, 5, 2, 3]))) == [(1, 0), (2, 1), (4, 2), (5, 3)]
