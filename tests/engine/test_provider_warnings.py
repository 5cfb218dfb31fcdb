"""Where the provider is unknown, what it may refuse is a warning."""

import io

import pytest
from PIL import Image

from ctxls.dialects.pi_messages import blocks_of_type, image_bytes
from ctxls.engine import Session
from support.commands import checked, ctxls, rules_in
from support.messages import REAL_LOG, assistant, exchange, image, user
from support.prime_agent import PrimeAgent

either_document = pytest.mark.parametrize("document", ["text", "structured"])


def picture(width, height):
    Image.new("L", (width, height)).save(data := io.BytesIO(), "PNG")
    return image(data.getvalue())


def published(directory, document, *messages):
    session = Session.create(directory, document=document, messages=messages)
    session.next_request()
    return session


@either_document
@pytest.mark.parametrize(
    ("images", "rule"),
    [
        ([picture(8001, 2)], "oversized-image"),
        ([picture(2001, 2), *[picture(2, 2)] * 20], "oversized-image"),
        ([image(b"<html>")], "unreadable-image"),
        ([picture(2, 2)] * 101, "oversized-request"),
    ],
)
def test_an_image_that_may_be_refused(tmp_path, document, images, rule):
    session = published(tmp_path, document, user("Look.", *images))
    (finding,) = checked(session.path)["findings"]
    assert (finding["rule"], finding["severity"]) == (rule, "warning")


def test_a_text_session_scales_an_image_down(tmp_path):
    session = published(tmp_path, "text", user("Look.", picture(9000, 90)))
    ctxls("check", "--fix", "--unsafe-fixes", session.path)
    (block,) = blocks_of_type(session.next_request().messages[0], "image")
    assert Image.open(io.BytesIO(image_bytes(block))).size == (2000, 20)
    assert rules_in(session.path) == []


def test_prime_agent_s_image_is_reported():
    agent = PrimeAgent(user("Look.", picture(9000, 90)), assistant("Wide."))
    assert rules_in(agent.path) == ["oversized-image"]


def test_a_repeated_id_and_half_an_emoji(tmp_path):
    messages = [user("Go."), *exchange("c", "Cut \ud83d"), *exchange("c", "Whole \U0001f600")]
    session = published(tmp_path, "structured", *messages)
    assert rules_in(session.path) == ["broken-character", "duplicate-call-id"]
    ctxls("check", "--fix", "--unsafe-fixes", session.path)
    assert session.next_request().messages[2]["content"][0]["text"] == "Cut \ufffd"


@either_document
def test_an_image_is_counted_by_its_size(tmp_path, document):
    sizes = {"small": (30, 25), "large": (1500, 1000)}
    sessions = [published(tmp_path / n, document, user("Look.", picture(*sizes[n]))) for n in sizes]
    small, large = (session.next_request().tokens for session in sessions)
    assert large - small == pytest.approx(1500 * 1000 / 750, abs=2)
    assert ctxls("map", sessions[1].path, "--format", "json").json["tokens"] == large


@pytest.mark.slow
@pytest.mark.skipif(not REAL_LOG.exists(), reason="The real log is absent.")
@pytest.mark.parametrize(
    "options", [("--document", "text"), ("--document", "structured"), ("--dialect", "pi")]
)
def test_the_real_log_has_no_findings(tmp_path, options):
    ctxls("session", "new", tmp_path, "--from-log", REAL_LOG, *options)
    ctxls("session", "next", tmp_path)
    assert rules_in(tmp_path) == []
