"""What a refused or conflicting save tells the person, and what settling it does."""

import pytest

from ctxls.engine import Session
from support.commands import shown_texts
from support.files import read, replaced, write
from support.messages import assistant, user

pytestmark = pytest.mark.slow

BAD_IMAGE = f"[[CTX_IMAGE {'0' * 64}]]"


@pytest.fixture(params=["text", "structured"])
def talk(request, tmp_path):
    session = Session.create(tmp_path / "talk", document=request.param)
    session.append(user("Mend it."), assistant("It is loose."), user("Go."), assistant("Done."))
    session.next_request()
    return session


def rewrite(session, old, new):
    write(session.path, replaced(read(session.path), old, new))
    session.next_request()


async def clashing_tab(editor, talk):
    tab = editor.open(talk.path)
    tab.replace("Mend it.", "Mend it soon.")
    tab.replace("loose", "very loose")
    rewrite(talk, "loose", "rusty")
    talk.append(user("Paint it."))
    talk.next_request()
    result = await tab.command("save")
    assert result["status"] == "conflict"
    return tab, result["conflict"]


async def test_their_version_differs_from_the_draft_only_where_it_clashes(editor, talk):
    tab, conflict = await clashing_tab(editor, talk)
    theirs = (await tab.custom("read", base=conflict["theirs"]))["text"]
    assert theirs == replaced(tab.text, "very loose", "rusty")
    tab.replace(tab.text, theirs)
    assert (await tab.command("save"))["status"] == "merged"
    assert shown_texts(talk.path) == ["Mend it soon.", "It is rusty.", "Go.", "Done.", "Paint it."]


@pytest.mark.parametrize("later", [("Mend it.", "Burn it."), ("rusty", "broken")])
async def test_keep_mine_settles_only_what_was_asked(editor, talk, later):
    tab, _ = await clashing_tab(editor, talk)
    rewrite(talk, *later)
    before = read(talk.path)
    result = await tab.command("save", prefer="mine")
    assert (result["status"], read(talk.path)) == ("conflict", before)
    assert "since you were asked" in result["message"]
    talk.append(assistant("Painted."))
    talk.next_request()
    tab.replace("very loose", "quite loose")
    assert (await tab.command("save", prefer="mine"))["status"] == "merged"
    kept = ["Mend it soon.", "It is quite loose.", "Go.", "Done.", "Paint it.", "Painted."]
    assert shown_texts(talk.path) == kept


async def test_keep_theirs_says_so_and_undoing_it_asks_again(editor, talk):
    tab, _ = await clashing_tab(editor, talk)
    draft = tab.text
    assert (await tab.command("save", prefer="theirs"))["message"].startswith("Kept theirs")
    assert tab.text == read(talk.path)
    tab.replace(tab.text, draft)
    assert (await tab.command("save"))["status"] == "conflict"


@pytest.mark.parametrize("talk", ["structured"], indirect=True)
@pytest.mark.parametrize("answer", [{}, {"prefer": "theirs"}, {"prefer": "mine", "force": True}])
async def test_a_syntax_error_is_shown_and_no_side_is_discarded(editor, talk, answer):
    tab = editor.open(talk.path)
    tab.replace('loose."', 'loose." oops')
    rewrite(talk, "loose", "rusty")
    result = await tab.command("save", **answer)
    assert (result["status"], "canForce" in result) == ("refused", False)
    assert result["error"]["line"] == tab.range_of("oops")["start"]["line"]
    assert "rusty" in read(talk.path)


@pytest.mark.parametrize("talk", ["text"], indirect=True)
async def test_a_refusal_counts_the_lines_of_the_draft(editor, talk):
    tab = editor.open(talk.path)
    tab.replace("Done.", f"Done.\n{BAD_IMAGE}")
    rewrite(talk, "Mend it.", "Mend\nit\nnow.")
    result = await tab.command("save")
    assert "line 12 has an error (unknown-image)" in result["message"]
    assert result["error"] == {"line": 11, "character": 12}


@pytest.mark.parametrize("talk", ["text"], indirect=True)
async def test_a_refusal_says_when_the_error_is_the_agents(editor, talk):
    tab = editor.open(talk.path)
    tab.replace("Mend it.", "Mend it soon.")
    write(talk.path, read(talk.path) + BAD_IMAGE)
    result = await tab.command("save")
    assert "the agent, or another program, has written an error" in result["message"]
    assert ("in turn 4" in result["message"], "error" in result) == (True, False)


@pytest.mark.parametrize("talk", ["structured"], indirect=True)
async def test_a_draft_of_an_earlier_generation_has_no_findings(editor, talk):
    tab = editor.open(talk.path)
    tab.replace("Mend it.", "Mend it soon.")
    rewrite(talk, "loose", "rusty")
    await tab.status(revision=talk.status().revision, state="accepted")
    assert await tab.rules() == []
