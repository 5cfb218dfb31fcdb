"""`ctxls.save`, the requests of a file system provider, and the mirror."""

import asyncio
import json

import pytest

from ctxls.core.redaction import Redactions
from ctxls.core.secrets import REDACTED
from ctxls.engine import Session
from ctxls.workspace.context_redaction import redact
from ctxls.workspace.live_file import LiveFile
from support.clearhead import Clearhead
from support.editor import running_editor
from support.files import read, replaced, write
from support.messages import PICTURE_ID, assistant, image, user
from support.prime_agent import PrimeAgent

pytestmark = pytest.mark.slow


async def test_a_save_is_pending_and_then_accepted_with_no_keystroke(tab, session):
    before = await tab.status()
    tab.replace("8080", "9090")
    assert (await tab.command("save"))["status"] == "saved"
    assert read(session.path) == tab.text
    await tab.status(state="pending", revision=before["revision"])
    request = session.next_request()
    await tab.status(state="accepted", revision=request.revision, tokens=request.tokens)


async def test_a_new_revision_brings_its_images(tab, session):
    session.append(user("And this.", image(b"another picture")))
    await tab.status(revision=session.status().revision)
    assert len((await tab.at("completion", "CTX_IMAGE "))["items"]) == 2


async def test_errors_refuse_the_save_and_the_person_is_told(tab, session):
    before = read(session.path)
    tab.replace(PICTURE_ID, "ab" * 32)
    result = await tab.command("save")
    assert (result["status"], read(session.path)) == ("refused", before)
    assert [each.message for each in tab.editor.client.messages] == [result["message"]]
    assert (await tab.command("save", force=True))["status"] == "saved"


async def test_a_merge_brings_the_buffer_up_to_date(tab, session):
    tab.replace("8080", "9090")
    session.append(assistant("Running them."))
    assert (await tab.command("save"))["status"] == "merged"
    assert tab.text == read(session.path)
    tab.replace("Running them.", "Ran them.")
    assert (await tab.command("save"))["status"] == "saved"
    assert tab.text == read(session.path)


async def test_undoing_a_reload_does_not_delete_the_agents_turn(tab, session):
    before = tab.text
    session.append(assistant("Running them."))
    await tab.status(revision=session.status().revision)
    tab.reload(session.path)
    tab.replace(tab.text, before)
    tab.replace("8080", "9090")
    assert (await tab.command("save"))["status"] == "merged"
    assert read(session.path).count("Running them.") == 1


async def test_a_turn_that_was_loaded_can_be_deleted(tab, session):
    session.append(assistant("Running them."), assistant("They pass."))
    await tab.status(revision=session.status().revision)
    tab.reload(session.path)
    await tab.act("Running them.", "Delete turn")
    assert (await tab.command("save"))["status"] == "saved"
    assert "Running them." not in read(session.path)


async def test_a_restart_keeps_the_base_of_a_dirty_buffer(session):
    async with running_editor() as editor:
        tab = editor.open(session.path)
        tab.replace("8080", "9090")
        await tab.rules()
    session.append(assistant("Running them."))
    async with running_editor() as editor:
        tab = editor.open(session.path, text=tab.text)
        assert (await tab.command("save"))["status"] == "merged"
    assert "9090" in read(session.path)
    assert "Running them." in read(session.path)


async def test_a_providers_base_outlives_a_restart(session):
    uri = session.path.as_uri().replace("file:", "ctxls:")
    async with running_editor() as editor:
        served = await editor.request("ctxls/read", {"uri": uri})
    session.append(assistant("Running them."))
    expected = replaced(read(session.path), "8080", "9090")
    async with running_editor() as editor:
        params = {"uri": uri, "text": replaced(served["text"], "8080", "9090")}
        assert (await editor.request("ctxls/write", params | {"base": "@0"}))["status"] == "refused"
        result = await editor.request("ctxls/write", served | params)
    assert (result["status"], read(session.path)) == ("merged", expected)


async def test_an_overwritten_edit_is_announced_and_reapplied(editor):
    agent = PrimeAgent(user("Use port 8080."), assistant("Done."))
    tab = editor.open(agent.path)
    before = tab.text
    tab.replace("8080", "9090")
    await tab.command("save")
    agent.append(user("Go on."), onto=before)
    await tab.status(state="overwritten", canReapply=True, busy=True)
    await tab.act("Done.", "Reapply")
    await tab.status(state="pending", canReapply=False)
    assert tab.text == read(agent.path)
    assert "9090" in tab.text
    assert "Go on." in tab.text


async def test_a_slot_is_saved_twice_across_a_generation(editor):
    host = Clearhead([user("First.")], [assistant("line one\nline two")])
    tab = editor.open(host.path, language="clm-context-json")
    (_, unit) = (await tab.ask("documentSymbol"))[0]["children"]
    assert unit["name"].startswith("unit u1")
    slot = {"entry": 2, "part": 0}
    served = await tab.custom("readText", **slot)
    assert served["text"] == "line one\nline two"
    first = await tab.custom("writeText", **slot, base=served["base"], text='"one"\nline two')
    assert host.boundary([user("Go on.")]) == "accepted"
    await tab.status(state="accepted")
    await tab.custom("writeText", **slot, base=first["base"], text='"one"\nC:\\two')
    assert host.boundary() == "accepted"
    assert host.texts == ["First.", '"one"\nC:\\two', "Go on."]


async def test_the_file_is_followed_as_its_host_removes_and_recreates_it(editor):
    host = Clearhead([user("First.")])
    tab = editor.open(host.path, language="clm-context-json")
    await tab.status()
    host.path.unlink()
    await tab.status(version=None)
    tab.replace("First.", "Changed.")
    assert (await tab.command("save"))["status"] == "refused"
    host.compact([user("First.")], [assistant("Second.")])
    await tab.status(state="accepted")
    assert (await tab.command("save"))["status"] == "merged"
    assert json.loads(tab.text)["generation"] == json.loads(read(host.path))["generation"]
    assert (host.boundary(), host.texts) == ("accepted", ["Changed.", "Second."])


async def test_bytes_that_the_editor_could_not_decode_are_reported_and_kept(editor, tmp_path):
    path = write(tmp_path / "context.txt", "")
    path.write_bytes(b"caf\xe9\nplain\n")
    tab = editor.open(path, text="caf\ufffd\nplain\n")
    assert await tab.rules() == ["invalid-encoding"]
    tab.replace("plain", "clear")
    assert (await tab.command("save"))["status"] == "refused"
    tab.replace("\ufffd", "é")
    assert (await tab.command("save"))["status"] == "saved"
    assert read(path) == "café\nclear\n"


@pytest.mark.parametrize("edit", [("", ""), ("8080", "9090"), ("Done.", "Finished.")])
@pytest.mark.parametrize("host", ["engine", "Prime Agent"])
async def test_a_text_that_is_behind_the_file_when_it_opens(editor, tmp_path, host, edit):
    agent = Session.create(tmp_path / "session") if host == "engine" else PrimeAgent()
    agent.append(user("Use port 8080."), assistant("Done."))
    earlier = read(agent.path)
    agent.append(user("Go on."))
    expected = replaced(read(agent.path), *edit)
    await editor.open(agent.path, text=replaced(earlier, *edit)).command("save")
    assert read(agent.path) == expected


async def test_an_automatic_write_leaves_out_the_turn_being_typed(tab, session):
    served = await tab.custom("read")
    tab.replace("8080", "9090")
    tab.replace("the tests.", "the tests. Do not del")

    async def write(base, *places):
        cursors = [tab.range_of(place)["end"] for place in places]
        return await tab.custom("write", text=tab.text, base=base, automatic=True, cursors=cursors)

    result = await write(served["base"], "Do not del")
    assert result["status"] == "waiting"
    assert read(session.path) == replaced(served["text"], "8080", "9090")
    assert (await write(result["base"], "9090"))["status"] == "saved"
    assert read(session.path) == tab.text


async def test_two_edits_of_one_version_are_not_both_made(tab):
    place = {"action": "moveUp", "range": tab.range_of("Done."), "version": tab.version}
    before = sorted(tab.text.split())
    both = (tab.command("edit", **place) for _ in range(2))
    outcomes = await asyncio.gather(*both, return_exceptions=True)
    assert sorted(isinstance(each, Exception) for each in outcomes) == [False, True]
    assert sorted(tab.text.split()) == before


async def test_a_purge_by_another_process_reaches_the_base_and_the_buffer(tab, session):
    served = await tab.custom("read")
    tab.replace("port 8080.", "port 8080. Soon.")
    await asyncio.to_thread(redact, LiveFile(session.path), Redactions(("8080",)), purge=True)
    await tab.status(purges=1)
    assert "8080" not in (await tab.custom("read", base=served["base"]))["text"]
    await tab.command("erase")
    assert "8080" not in tab.text
    assert (await tab.custom("write", text=tab.text, base=served["base"]))["status"] == "saved"
    assert f"port {REDACTED}. Soon." in read(session.path)
