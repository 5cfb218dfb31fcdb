"""What is particular to Gemini's format, through the gateway to the strict provider."""

import json
import re

import pytest
from google import genai

from support.chat import file_with
from support.commands import ctxls, rules_in
from support.files import guarded_save, read
from support.gateway import answer_of, start_request
from support.messages import PICTURE
from support.provider import Call, Failure, Reply

GAUGES = [Call("gauge", {"port": "Brest"}), Call("gauge", {"port": "Cork"}), Call("clock", {})]


class Agent:
    """Google's own SDK, which sends no conversation ID."""

    def __init__(self, base, provider):
        self.client = genai.Client(api_key="dummy", vertexai=False, http_options={"base_url": base})
        self.provider, self.history = provider, []

    def say(self, *parts):
        """Returns the request as the provider took it."""
        self.history.append(genai.types.UserContent(list(parts)))
        reply = self.client.models.generate_content(model="gemini-3-pro", contents=self.history)
        self.history.append(reply.candidates[0].content)
        return self.provider.requests[-1]

    def answer_calls(self):
        calls = [part.function_call for part in self.history[-1].parts if part.function_call]
        results = [
            {"id": call.id, "name": call.name, "response": {"output": f"Of {call.args}."}}
            for call in calls
        ]
        return self.say(*(genai.types.Part(function_response=each) for each in results))


@pytest.fixture
def agent(base, provider):
    return Agent(base, provider)


def edit(pattern, replacement):
    path = file_with("Read the gauges.")
    draft, count = re.subn(pattern, replacement, base := read(path), count=1)
    assert count, base
    assert guarded_save(path, base, draft).succeeded
    return path


def members(request, kind):
    return [part[kind] for each in request.messages for part in each["parts"] if kind in part]


def read_gauges(agent):
    agent.provider.script(Reply("Reading.", GAUGES), "All read.")
    agent.say("Read the gauges.")
    return agent.answer_calls()


def test_calls_without_ids_keep_their_own_results(agent, provider):
    provider.apis["gemini"].gives_call_ids = False
    read_gauges(agent)
    edit(r"\[\[CTX_TURN .*\n\[\[CTX_RESULT gauge#1.*\n.*\n", "")
    request = agent.say("Go on.")
    outputs = [each["response"]["output"] for each in members(request, "functionResponse")]
    assert outputs[0] == "[This tool result was removed from the context.]"
    assert "Of {'port': 'Cork'}." in outputs[1:]
    assert "#" not in request.text


def test_an_edit_follows_a_call_that_the_agent_then_gives_an_id(agent, provider):
    provider.apis["gemini"].gives_call_ids = False
    provider.script(Reply(calls=GAUGES[:1]))
    agent.say("Read the gauges.")
    file_with("Brest")
    edit("Brest", "Dover")
    agent.history[-1].parts[0].function_call.id = "call_1767225600000_0"
    (call,) = members(agent.answer_calls(), "functionCall")
    assert call == {"id": "call_1767225600000_0", "name": "gauge", "args": {"port": "Dover"}}


def test_a_signature_outlasts_an_edit_and_the_deletion_of_its_call(agent, provider):
    provider.script(Reply("Reading.", GAUGES), Reply(calls=GAUGES[2:]), Reply(calls=GAUGES[2:]))
    agent.say("Read the gauges.")
    signatures = members(agent.answer_calls(), "thoughtSignature")
    edit('"Brest"', '"Dover"')
    assert members(agent.answer_calls(), "thoughtSignature")[:1] == signatures
    edit(r"\[\[CTX_CALL .*\n.*Dover.*\n", "")
    edit(r"\[\[CTX_TURN .*\n\[\[CTX_RESULT .*\n.*Brest.*\n", "")
    assert members(agent.answer_calls(), "thoughtSignature")[:1] == signatures


@pytest.mark.parametrize("opening", [[], ["Good morning."]])
def test_calls_whose_prompt_is_deleted_get_a_stand_in(agent, opening):
    for text in opening:
        agent.say(text)
    read_gauges(agent)
    edit(r"\[\[CTX_TURN .*\nRead the gauges.\n", "")
    texts = members(agent.say("Go on."), "text")
    assert texts[-4:-2] == ["[A turn was removed from the context here.]", "Reading."]


def test_an_image_in_the_sdks_own_alphabet_has_no_finding(agent):
    request = agent.say(
        "Read the gauges.", genai.types.Part.from_bytes(data=PICTURE, mime_type="image/png")
    )
    assert re.search("[-_]", members(request, "inlineData")[0]["data"])
    assert rules_in(file_with("CTX_IMAGE")) == []


def test_a_streamed_reply_is_shown_and_the_model_is_the_urls(agent, provider):
    provider.script(Reply("All is calm.", thinking="Look first.", input_tokens=4321))
    chunks = agent.client.models.generate_content_stream(model="gemini-2.5-pro", contents="Well?")
    assert "".join(chunk.text or "" for chunk in chunks) == "All is calm."
    path = file_with("All is calm.")
    assert re.search(r"About 4,3\d\d of the 1,0\d\d,\d+ tokens", ctxls("map", path).out)


def test_a_refusal_is_shown_in_the_file_and_ours_has_googles_shape(agent, provider):
    provider.script(Failure(400, "* GenerateContentRequest.contents[0].parts[0]: not so."))
    with pytest.raises(genai.errors.ClientError):
        agent.say("Read the gauges.")
    path = file_with("Read the gauges.")
    assert rules_in(path) == ["provider-refused"]
    path.write_text(read(path) + "[[CTX_IMAGE 0123456789ab]]\n")
    with pytest.raises(genai.errors.ClientError, match=r"INVALID_ARGUMENT.*Nothing was sent"):
        agent.say("Again.")


def test_an_edit_and_a_redaction_reach_into_code_assists_envelope(base, provider):
    contents = [{"role": "user", "parts": [{"text": "Read the gauges. The word is sesame."}]}]
    request = {"contents": contents, "systemInstruction": {"parts": [{"text": "Say sesame."}]}}
    body = {"model": "gemini-3-pro", "project": "sesame-1", "request": request}

    def send():
        answer = answer_of(start_request(f"{base}/v1internal:generateContent", body))
        contents.append(answer.json["response"]["candidates"][0]["content"])
        contents.append({"role": "user", "parts": [{"text": "Go on."}]})

    send()
    assert provider.requests[-1].body == body | {"request": request | {"contents": contents[:1]}}
    file_with("Done.")
    path = edit("the gauges", "the clock")
    assert ctxls("redact", path, input="sesame\n").status == 0
    send()
    wanted = json.dumps(body | {"request": request | {"contents": contents[:3]}})
    wanted = wanted.replace("sesame", "[REDACTED]").replace("the gauges", "the clock")
    assert provider.requests[-1].body == json.loads(wanted)
