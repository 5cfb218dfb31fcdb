"""A request for a summary that quotes the history as one text."""

import pytest

from ctxls.agents.opencode.quotation import requote
from ctxls.dialects.table import DIALECTS

SYSTEM = {"role": "system", "content": "Summarise."}
CALL = '[Assistant tool call]: bash({"command":"ls é"})'


def user(text):
    return {"role": "user", "content": text}


def calling(*ids):
    function = {"name": "bash", "arguments": '{"command": "ls é"}'}
    calls = [{"id": each, "type": "function", "function": function} for each in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def history(output):
    result = {"role": "tool", "tool_call_id": "a", "content": output}
    return [SYSTEM, user("Look."), calling("a"), result, calling("b", "c")]


def tagged(*lines):
    return "\n".join(["So far:", "<conversation>", *lines, "</conversation>", "", "Be brief."])


def requoted(text, output="kept"):
    request = requote(
        [SYSTEM, user(text)], DIALECTS["openai-chat"], history("gone"), history(output)
    )
    assert request is None or request[:-1] == [SYSTEM]
    return request and request[-1]["content"]


HEAD = ["[User]: Look.", CALL, "[Tool result]: gone"]
EDITED = ["[User]: Look.", CALL, "[Tool result]: kept", CALL, CALL]


def test_the_results_of_the_last_calls_are_kept_though_no_request_held_them():
    first, second = "[Tool result]: one", "[Tool error]: two"
    assert requoted(tagged(*HEAD, CALL, first, CALL, second)) == tagged(*EDITED, first, second)


def test_an_earlier_call_with_the_same_words_is_not_taken_for_the_last():
    assert requoted(tagged(*HEAD)) == tagged(*EDITED)


def test_a_quotation_in_an_unknown_form_is_replaced_all_the_same():
    assert requoted(tagged("Output: gone", "</conversation>", "gone")) == tagged(*EDITED)


def test_the_earlier_summary_is_taken_from_the_conversation_too():
    text = tagged(*HEAD) + "\n\n<prior-summary>\ngone\n</prior-summary>\nMerge the <prior-summary>."
    request = requoted(text)
    assert "gone" not in request
    assert request.endswith("conversation above.\n</prior-summary>\nMerge the <prior-summary>.")


def test_a_plugin_s_prompt_is_kept():
    prompt = "Be brief.\n\nThe following is the conversation history:\n\n"
    assert requoted(prompt + "\n".join(HEAD)) == prompt + "\n".join(EDITED)


def test_a_long_result_is_cut_as_opencode_cuts_it():
    assert f": {'x' * 2000}\n[truncated]\n" in requoted(tagged(*HEAD), output="x" * 2001)


@pytest.mark.parametrize("text", ["", "Summarise <conversation>"])
def test_a_request_that_quotes_nothing_is_not_changed(text):
    assert requoted(text) is None
