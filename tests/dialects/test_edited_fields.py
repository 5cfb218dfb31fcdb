"""The fields beside an edited part: which stay, and which would be wrong after the edit."""

from dataclasses import replace

from pydantic_ai import messages as ai

from ctxls.core.parts import Call, Result, Segment, Text, Thinking
from ctxls.dialects.table import DIALECTS
from dialects.samples import ANTHROPIC, OPENAI_CHAT, OPENAI_RESPONSES, PI, PYDANTIC_AI_OBJECTS


def edited(name, message, change):
    """`change` gives a part's new form, or None to delete it."""
    dialect = DIALECTS[name]
    segments = [
        replace(segment, parts=tuple(filter(None, map(change, segment.parts))))
        for segment in dialect.decode(dialect.to_wire([message])[0])
    ]
    return dialect.from_wire(dialect.encode(segments))


def reworded(old, new):
    return lambda part: replace(part, text=new) if part == Text(old) else part


def deleting(kind):
    return lambda part: None if isinstance(part, kind) else part


def test_citations_go_with_the_words_that_they_vouched_for():
    change = reworded("High at noon.", "Low.")
    assert edited("anthropic", ANTHROPIC[2], change)["content"][4] == {
        "type": "text",
        "text": "Low.",
    }
    item = edited("openai-responses", OPENAI_RESPONSES[-1], change)
    assert (item["phase"], item["content"][0]["annotations"]) == ("final_answer", [])
    assert not edited("pydantic-ai", PYDANTIC_AI_OBJECTS[1], change).parts[3].provider_details


def test_a_chat_reply_without_its_calls_has_content():
    message = edited("openai-chat", OPENAI_CHAT[3], deleting(Call))
    assert message == {"role": "assistant", "content": "", "reasoning_content": "Use the tool."}


def test_a_new_result_has_the_form_of_its_call():
    call = Call("b", "patch", "*** Begin", takes_json=False)
    segment = Segment("tool", (Result("b", answers=call), Text("Gone.")))
    item = DIALECTS["openai-responses"].encode([segment])
    assert item == {"type": "custom_tool_call_output", "call_id": "b", "output": "Gone."}


def test_a_pi_reply_without_its_calls_does_not_wait_for_them():
    assert edited("pi", PI[2], deleting(Call))["stopReason"] == "stop"


def test_the_rest_of_an_edited_pydantic_ai_message_is_kept():
    request, response = PYDANTIC_AI_OBJECTS[:2]
    assert edited("pydantic-ai", response, deleting(Thinking)) == replace(
        response, parts=response.parts[1:]
    )
    system, prompt, attachments = request.parts
    new = edited("pydantic-ai", request, reworded("Plot the tides.", "Plot the moon."))
    assert new.parts[:2] == [system, replace(prompt, content="Plot the moon.")]
    assert new.parts[2].content[:2] == attachments.content[:2]
    assert new.parts[2].content[2].data == attachments.content[2].data
    assert new.instructions == request.instructions


def test_a_tool_s_return_value_reads_the_same_after_its_neighbour_is_edited():
    old = PYDANTIC_AI_OBJECTS[2]
    new = edited("pydantic-ai", old, reworded("Drawn.", "Lost."))
    assert (new.parts[0].content[0], len(new.parts[0].files)) == ("Lost.", 2)
    assert [part.model_response_str() for part in new.parts[2:4]] == [
        part.model_response_str() for part in old.parts[2:4]
    ]


def test_data_that_looks_like_a_file_stays_data():
    data = {"kind": "image-url", "url": "https://example.com/a.png", "media_type": "image/png"}
    old = ai.ModelRequest([ai.ToolReturnPart("find", data, "a"), ai.UserPromptPart("Go.")])
    assert edited("pydantic-ai", old, reworded("Go.", "Stop.")).parts[0].content == data


def test_an_edited_result_of_the_framework_s_own_tool_is_plain_text():
    found = ai.ToolSearchReturnPart(content={"discovered_tools": []}, tool_call_id="a")
    change = reworded('{"discovered_tools":[]}', "None.")
    (part,) = edited("pydantic-ai", ai.ModelRequest([found]), change).parts
    assert (part.content, part.tool_call_id) == ("None.", "a")


def test_openai_s_reasoning_and_its_item_go_together_in_pydantic_ai():
    parts = [
        ai.ThinkingPart("Hm.", id="rs_1", signature="b3BhcXVl"),
        ai.TextPart("Drawing.", id="msg_1"),
        ai.ToolCallPart("plot", {}, "a", id="fc_1"),
    ]

    def ids_after(change):
        return [part.id for part in edited("pydantic-ai", ai.ModelResponse(parts), change).parts]

    assert ids_after(reworded("Drawing.", "Wait.")) == ["rs_1", "msg_1", "fc_1"]
    assert ids_after(deleting(Thinking)) == [None, None]
    assert ids_after(deleting(Text)) == [None]
