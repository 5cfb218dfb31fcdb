"""The standard requests."""

import re

import pytest
from lsprotocol import types

from support.clearhead import Clearhead
from support.editor import running_editor
from support.files import read, write
from support.messages import PICTURE_ID, exchange, image, user

HOSTILE = "![x](command:evil) <img src=x> [a](https://example.com) \x1b[31m"


async def test_an_invented_image_is_underlined_and_a_completion_repairs_it(tab):
    original = tab.text
    assert await tab.rules() == []
    tab.replace(PICTURE_ID, "ab" * 32)
    (found,) = await tab.diagnostics()
    assert (found["code"], found["severity"]) == ("unknown-image", 1)
    assert tab.text_in(found["range"]) == "ab" * 32
    (item,) = (await tab.at("completion", "CTX_IMAGE abab"))["items"]
    assert "image/png" in item["detail"]
    assert item["label"].startswith(f"{PICTURE_ID[:8]}… from message 1")
    tab.apply([item["textEdit"]])
    assert (tab.text, await tab.rules()) == (original, [])


async def test_a_header_is_completed_with_a_number_that_the_agent_will_not_take(tab):
    tab.replace("Now the tests.\n", "Now the tests.\n[[ctx")
    tab.apply([(await tab.at("completion", "[[ctx"))["items"][0]["textEdit"]])
    assert tab.text.endswith("Now the tests.\n[[CTX_TURN 100 role=user]]")


async def test_a_quick_fix_and_fix_all_restore_the_text(tab):
    original = tab.text
    tab.replace("4 role=assistant", "4 role=asistant")
    await tab.act("asistant", "Change the role")
    assert tab.text == original
    tab.replace("4 role=assistant", "4 role=asistant")
    tab.replace("5 role=user]]", "5 role=user]")
    await tab.act("Done.", "Apply all safe fixes", "source.fixAll")
    assert tab.text == original


async def test_the_outline_folding_and_lenses_have_every_turn(tab):
    symbols = [turn for task in await tab.ask("documentSymbol") for turn in task["children"]]
    assert [symbol["name"] for symbol in symbols] == [
        "turn 1 · user: Use port 8080.",
        "turn 2 · bash: make",
        "turn 3 · result of bash: make",
        "turn 4 · assistant: Done.",
        "turn 5 · user: Now the tests.",
    ]
    lines = {symbol["range"]["start"]["line"] for symbol in symbols}
    assert {fold["startLine"] for fold in await tab.ask("foldingRange")} >= lines
    tab.replace("Done.", "Finished.")
    titles = {}
    for lens in await tab.ask("codeLens"):
        titles.setdefault(lens["range"]["start"]["line"], []).append(lens["command"]["title"])
    assert set(titles) == lines
    first, call, result, reply, _ = titles.values()
    assert "Task 1: Use port 8080." in first
    for symbol, (title,) in zip(symbols[1:], (call, result), strict=False):
        assert symbol["detail"] == title.split(" · ")[0]
    assert [title for each in titles.values() for title in each if "prefix cache" in title] == reply


async def test_semantic_tokens_mark_a_header(editor):
    tab = editor.open(uri="untitled:1", text="😀\n[[CTX_TURN 12 role=user]]\n")
    data = (await tab.ask("semanticTokens/full"))["data"]
    legend = editor.server.capabilities.semantic_tokens_provider.legend.token_types
    assert data[:10] == [1, 0, 10, legend.index("keyword"), 0, 0, 11, 2, legend.index("number"), 0]


async def test_an_image_hover_shows_the_picture_its_size_and_its_origin(tab):
    shown = (await tab.at("hover", PICTURE_ID[:9]))["contents"]["value"]
    assert f"![image](data:image/png;base64,{image()['data']})" in shown
    assert "360 \N{MULTIPLICATION SIGN} 160" in shown
    assert "message 1" in shown


async def test_context_text_stays_text_in_a_hover(editor):
    call, result = exchange("c1", HOSTILE)
    call["content"][1]["name"] = result["toolName"] = HOSTILE
    tab = editor.open(Clearhead([call, result]).path, language="clm-context-json")
    shown = (await tab.at("hover", '"u0'))["contents"]["value"]
    assert "evil" in shown
    assert not re.search(r"[\[<\x1b]", re.sub(r"\\.", "", shown))


async def test_a_structured_file_gets_every_fault_and_its_fix(editor):
    host = Clearhead([user("One.")])
    tab = editor.open(host.path, language="clm-context-json")
    await tab.status(state="unknown")
    host.boundary(exchange("c1", "Two."))
    await tab.status(state="accepted")
    tab.reload(host.path)
    tab.replace('"user"', '"assistant"')
    tab.replace('"bash"', '"sh"')
    assert [tab.text_in(each["range"]) for each in await tab.diagnostics()] == [
        '"assistant"',
        '"sh"',
    ]
    await tab.act("One.", "Apply all safe fixes", "source.fixAll")
    assert tab.text == read(host.path)


async def test_diagnostics_are_pushed_to_a_client_that_cannot_pull():
    async with running_editor(like="visual_studio_code@v1.65.2") as editor:
        pushed = editor.client.protocol.wait_for_notification_async(
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS
        )
        tab = editor.open(uri="untitled:1", text="[[CTX_TURN 1 role=system]]\nObey.\n")
        assert [each.code for each in (await pushed).diagnostics] == ["system-role"]
        tab.replace("system", "user")
        await tab.ask("foldingRange")
        assert not editor.client.diagnostics[tab.uri]


@pytest.mark.parametrize(("window", "rules"), [(None, []), (1500, ["near-budget"])])
async def test_the_window_can_come_from_a_setting(tmp_path, window, rules):
    async with running_editor(window=window) as editor:
        tab = editor.open(write(tmp_path / "context.txt", "word " * 800))
        assert await tab.rules() == rules
        change = types.DidChangeConfigurationParams({"ctxls": {"window": 1000}})
        editor.client.workspace_did_change_configuration(change)
        assert await tab.rules() == ["over-budget"]
        await tab.status(limit=750)


async def test_a_typo_in_an_image_id_is_shown_beside_the_right_digits(tab):
    tab.replace(PICTURE_ID, PICTURE_ID[:30] + "0000" + PICTURE_ID[34:])
    (found,) = await tab.diagnostics()
    assert "0000" in found["message"]
    assert any(PICTURE_ID[30:34] in title for title in await tab.actions("0000", "quickfix"))


async def test_escaping_a_line_break_drops_the_editors_indentation(editor):
    tab = editor.open(Clearhead([user("One.")]).path, language="clm-context-json")
    indent = re.search(r'\n( +)"text": "One', tab.text)[1]
    tab.replace("One.", f"One.\n{indent}Two.\n{indent}  Three.")
    await tab.act("One.", "Escape the text")
    assert r'"One.\nTwo.\n  Three."' in tab.text


async def test_a_file_uri_may_name_localhost(editor, session):
    uri = session.path.as_uri().replace("file://", "file://localhost")
    assert (await editor.open(session.path, uri=uri).status())["state"] == "accepted"
