"""Several writers on one session at once."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

from ctxls.engine import Session
from engine.conversations import (
    each_document,
    started,
    texts,
)
from support.commands import checked
from support.files import guarded_edit
from support.messages import assistant, user

ROUNDS = 15


def run_agent(session, name, barrier):
    barrier.wait()
    for number in range(ROUNDS):
        assert (
            session.append(user(f"{name} {number}?"), assistant(f"{name} {number}.")).problem
            is None
        )
        assert session.next_request().notice is None


def run_person(path, barrier):
    barrier.wait()
    for number in range(ROUNDS):
        saved = guarded_edit(path, f"Draft {number};", f"Draft {number + 1};")
        assert saved.succeeded, saved.message


def assert_whole(session, names, first):
    request = session.next_request()
    for messages in (session.audit(), request.messages):
        said = [part for text in texts(messages) for part in text.split("\n\n")]
        assert len(said) == 2 + 2 * ROUNDS * len(names)
        for name in names:
            expected = [f"{name} {number}{end}" for number in range(ROUNDS) for end in "?."]
            assert [text for text in said if text.startswith(name)] == expected
    assert texts(request.messages)[0] == first
    assert checked(session.path)["verdict"] == "unchanged"


@each_document
def test_two_processes_and_a_person(tmp_path, document):
    session = started(tmp_path, user("Draft 0;"), assistant("Seen."), document=document)
    forking = multiprocessing.get_context("fork")
    barrier = forking.Barrier(3)
    processes = [
        forking.Process(target=run_agent, args=(session, "left", barrier)),
        forking.Process(target=run_agent, args=(session, "right", barrier)),
        forking.Process(target=run_person, args=(session.path, barrier)),
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0, 0]
    assert_whole(Session.open(tmp_path), ["left", "right"], f"Draft {ROUNDS};")


@each_document
def test_two_threads(tmp_path, document):
    session = started(tmp_path, user("Draft 0;"), assistant("Seen."), document=document)
    barrier = threading.Barrier(2)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: run_agent(session, name, barrier), ["left", "right"]))
    assert_whole(session, ["left", "right"], "Draft 0;")
