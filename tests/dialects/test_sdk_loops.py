"""The official SDKs run a tool loop through `sync`, while the file is edited between its steps."""

import json
import re

import anthropic
import openai
import pytest
from google import genai

from ctxls.engine import Session
from support.files import guarded_save, read
from support.provider import Call, Provider, Reply

SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}}


def gauge(port):
    return f"The sea at {port} stands at 3.5 m."


def anthropic_loop(url, session, history):
    client = anthropic.Anthropic(base_url=url, api_key="dummy", max_retries=0)
    model, tools = "claude-opus-5-5", [{"name": "gauge", "input_schema": SCHEMA}]
    while True:
        request = session.sync(history, model=model, tools=tools)
        reply = client.messages.create(
            model=model, tools=tools, max_tokens=1024, messages=request.messages
        )
        history.append({"role": "assistant", "content": reply.content})
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": gauge(**block.input)}
            for block in reply.content
            if block.type == "tool_use"
        ]
        if not results:
            return
        history.append({"role": "user", "content": results})


def chat_loop(url, session, history):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="dummy", max_retries=0)
    tools = [{"type": "function", "function": {"name": "gauge", "parameters": SCHEMA}}]
    while True:
        messages = session.sync(history, model="gpt-5", tools=tools).messages
        completion = client.chat.completions.create(model="gpt-5", tools=tools, messages=messages)
        history.append(reply := completion.choices[0].message)
        if not reply.tool_calls:
            return
        for call in reply.tool_calls:
            output = gauge(**json.loads(call.function.arguments))
            history.append({"role": "tool", "tool_call_id": call.id, "content": output})


def responses_loop(url, session, history):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="dummy", max_retries=0)
    tools = [{"type": "function", "name": "gauge", "parameters": SCHEMA}]
    while True:
        items = session.sync(history, model="gpt-5", tools=tools).messages
        output = client.responses.create(model="gpt-5", tools=tools, input=items).output
        history += output
        calls = [item for item in output if item.type == "function_call"]
        if not calls:
            return
        for call in calls:
            text = gauge(**json.loads(call.arguments))
            history.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": text}
            )


def gemini_loop(url, session, history):
    client = genai.Client(api_key="dummy", vertexai=False, http_options={"base_url": url})
    model, tools = "gemini-3-pro", [{"function_declarations": [{"name": "gauge"}]}]
    history = [genai.types.UserContent(each["content"]) for each in history]
    while True:
        contents = session.sync(history, model=model, tools=tools).messages
        reply = client.models.generate_content(
            model=model, contents=contents, config={"tools": tools}
        )
        history.append(reply.candidates[0].content)
        if not reply.function_calls:
            return
        results = [
            {"id": call.id, "name": call.name, "response": {"output": gauge(**call.args)}}
            for call in reply.function_calls
        ]
        parts = [genai.types.Part(function_response=each) for each in results]
        history.append({"role": "user", "parts": parts})


LOOPS = {
    "anthropic": anthropic_loop,
    "gemini": gemini_loop,
    "openai-chat": chat_loop,
    "openai-responses": responses_loop,
}
# What is replaced in the file, by what, and what the next request then holds and lacks.
EDITS = [
    (r"Brest stands at 3\.5", "Brest stands at 9", "Brest stands at 9", "Brest stands at 3.5"),
    (r'\{"port": "Cork"\}', '{"port": "Cobh"}', "Cobh", 'Cork\\"}'),
    (r"\[\[CTX_CALL Dover .*\n.*\n", "", "The sea at Dover", '"Dover"'),
    (r"\[\[CTX_TURN .*\n\[\[CTX_RESULT Elba.*\n.*\n", "", '"Elba"', "The sea at Elba"),
    (
        r"(\[\[CTX_TURN .*\n\[\[CTX_RESULT Faro)",
        r"[[CTX_TURN 0 role=user]]\nBe quick.\n\n\1",
        "Be quick.",
        None,
    ),
    (r"Brest stands at 9", "Brest stands at 3.5", "Brest stands at 3.5", "Brest stands at 9"),
]
PORTS = ["Brest", "Cork", "Dover", "Elba", "Faro", "Genoa", "Hull", "Ives"]


@pytest.mark.parametrize("dialect", LOOPS)
def test_a_tool_loop_goes_on_under_edits(tmp_path, dialect):
    session = Session.create(tmp_path, dialect=dialect)
    edits = [None, *EDITS, None]

    def respond(request):
        step = len(provider.requests) - 1
        if step == len(PORTS):
            return "Done."
        if edits[step]:
            base = read(session.path)
            draft, count = re.subn(*edits[step][:2], base)
            assert count == 1, base
            guarded_save(session.path, base, draft)
        port = PORTS[step]
        return Reply("Reading.", [Call("gauge", {"port": port}, port)], f"Thought {step}.")

    with Provider(responder=respond) as provider:
        LOOPS[dialect](provider.url, session, [{"role": "user", "content": "Read the gauges."}])

    for request, (_, _, held, lacked) in zip(provider.requests[2:], EDITS, strict=False):
        assert held in request.text
        assert not lacked or lacked not in request.text
    previous, last = provider.requests[-2:]
    assert last.messages[: len(previous.messages)] == previous.messages
    thoughts = {int(number) for number in re.findall(r"Thought (\d)", last.text)}
    # The last edit is to the first result. Thought 1 came after that result as it now is again.
    assert thoughts == ({0, 1, 7} if dialect == "anthropic" else set(range(8)))
