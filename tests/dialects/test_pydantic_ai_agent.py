"""Real pydantic-ai agents on the strict provider, with and without `EditableContext`."""

from dataclasses import replace

import pytest
from pydantic_ai import Agent, RunContext
from pydantic_ai.capabilities import AbstractCapability, CompactionResult, NativeTool
from pydantic_ai.messages import (
    BinaryImage,
    CachePoint,
    CompactionPart,
    ModelMessagesTypeAdapter,
    ModelRequest,
    UserPromptPart,
)
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.native_tools import CodeExecutionTool
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from ctxls.engine import InvalidContextError, Session, UnsupportedOperationError
from ctxls.engine.pydantic_ai import EditableContext
from support.files import publish, read, replaced
from support.messages import PICTURE
from support.provider import Call, Provider, Reply
from support.provider.anthropic_api import Messages

CITATION = {
    "type": "web_search_result_location",
    "url": "https://example.com/tides",
    "title": "Tides",
    "cited_text": "noon",
    "encrypted_index": "b3BhcXVl",
}
PROMPT = ["Plot the tides.", BinaryImage(PICTURE, media_type="image/png"), CachePoint(), "Soon."]
each_api = pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])


class MessagesWithExtras(Messages):
    def answer(self, request, reply, input_tokens):
        message = super().answer(request, reply, input_tokens)
        for block in message["content"]:
            if block["type"] == "text":
                block["citations"] = [CITATION]
        return message | {"container": {"id": "container_1", "expires_at": "2099-01-01T00:00:00Z"}}


class Reminder(AbstractCapability):
    """Adds a message to the history before the second request of a run."""

    async def before_model_request(self, ctx, request_context):
        if ctx.run_step == 2:
            ctx.enqueue("Mind the moon.")
        return request_context


class Footer(AbstractCapability):
    """Adds a message to each request only."""

    async def before_model_request(self, ctx, request_context):
        footer = ModelRequest([UserPromptPart(f"Step {ctx.run_step}.")])
        return replace(request_context, messages=[*request_context.messages, footer])


@pytest.fixture
def session(tmp_path):
    return Session.create(tmp_path, dialect="pydantic-ai")


@pytest.fixture
def provider():
    with Provider() as provider:
        provider.apis["anthropic"] = MessagesWithExtras()
        yield provider
    assert not provider.refusals


def make_agent(provider, api, *capabilities):
    if api == "anthropic":
        client = AnthropicProvider(base_url=provider.url, api_key="dummy")
        model = AnthropicModel("claude-opus-5-5", provider=client)
        capabilities = (*capabilities, NativeTool(CodeExecutionTool()))
    else:
        client = OpenAIProvider(base_url=f"{provider.url}/v1", api_key="dummy")
        kind = OpenAIChatModel if api == "chat" else OpenAIResponsesModel
        model = kind("gpt-5.4", provider=client)
    agent = Agent(
        model, system_prompt="Be brief.", instructions="Use metres.", capabilities=capabilities
    )

    @agent.tool_plain
    def gauge(port: str) -> dict:
        return {"port": port, "height": 3.5}

    return agent


def reading(port, thinking="Ask the gauge."):
    return Reply(f"Reading {port}.", [Call("gauge", {"port": port}, f"call_{port}")], thinking)


def edit(session, old, new):
    publish(session.path, replaced(read(session.path), old, new))


async def converse(provider, agent, *, is_streamed=False):
    """Returns the requests of two runs."""
    start, history = len(provider.requests), []
    provider.script(reading("Brest"), Reply("High.", thinking="So."), reading("Cork"), "Low.")
    options = {"event_stream_handler": read_events} if is_streamed else {}
    for prompt in (PROMPT, "And in Cork?"):
        history = (await agent.run(prompt, message_history=history, **options)).all_messages()
    return provider.requests[start:]


async def read_events(ctx, events):
    async for _ in events:
        pass


@each_api
@pytest.mark.parametrize("is_streamed", [False, True])
async def test_with_no_edit_the_provider_gets_the_same_bytes(
    provider, session, api, is_streamed, monkeypatch
):
    runs = []
    for first in [(), (EditableContext(session),)]:
        numbers = iter(range(1000))
        monkeypatch.setattr(
            "support.provider.responses_api.new_id", lambda kind, n=numbers: f"{kind}_{next(n)}"
        )
        agent = make_agent(provider, api, *first, Reminder())
        runs.append(await converse(provider, agent, is_streamed=is_streamed))
    plain, editable = ([request.raw for request in run] for run in runs)
    assert editable == plain
    assert (
        read(session.path).count("Mind the moon.") == runs[1][-1].text.count("Mind the moon.") == 2
    )
    assert read(session.path).rstrip().endswith("Low.")


async def test_an_edit_keeps_cache_points_citations_and_the_container(provider, session):
    agent = make_agent(provider, "anthropic", EditableContext(session), Reminder())
    provider.script(reading("Brest", "Before."), Reply("High.", thinking="Stale."))
    history = (await agent.run(PROMPT)).all_messages()
    stored = ModelMessagesTypeAdapter.dump_json(history)

    edit(session, '"height":3.5', '"height":9')
    provider.script(reading("Cork", "Fresh."), "Low.")
    result = await agent.run("And in Cork?", message_history=history)

    before, first, last = provider.requests[1:]
    assert first.messages[:2] == before.messages[:2]
    assert first.messages[0]["content"][1]["cache_control"]
    assert first.messages[2]["content"][0]["tool_use_id"] == "call_Brest"
    assert '"height":9' in first.messages[2]["content"][0]["content"][0]["text"]
    assert first.messages[3]["content"] == [
        {"type": "text", "text": "High.", "citations": [CITATION]}
    ]
    assert last.messages[: len(first.messages)] == first.messages
    assert ("Before." in last.text, "Stale." in last.text, "Fresh." in last.text) == (1, 0, 1)
    assert last.body["container"] == "container_1"
    assert ModelMessagesTypeAdapter.dump_json(history) == stored
    assert result.all_messages()[2].parts[0].content["height"] == 3.5


@each_api
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Soon.", "Later."),
        ("Reading Brest.\n", ""),
        ('[[CTX_RESULT call_Brest]]\n{"port":"Brest","height":3.5}', "Skip the gauge."),
    ],
)
async def test_an_edit_in_mid_run_holds_in_a_later_run_from_stored_history(
    provider, session, api, old, new
):
    def edit_and_go_on(request):
        text = read(session.path)
        assert old in text
        if "CTX_RESULT" in old:
            text = replaced(text, "role=tool", "role=user")
        publish(session.path, replaced(text, old, new))
        return reading("Cork")

    provider.script(reading("Brest"), edit_and_go_on, Reply("High.", thinking="So."))
    result = await make_agent(provider, api, EditableContext(session)).run(PROMPT)
    history = ModelMessagesTypeAdapter.validate_json(result.all_messages_json())
    reopened = EditableContext(Session.open(session.path.parents[1]))
    await make_agent(provider, api, reopened).run("Thanks.", message_history=history)

    edited, later = provider.requests[2:]
    assert new in edited.text
    assert old.strip() not in edited.text
    assert later.messages[: len(edited.messages)] == edited.messages


async def test_a_message_for_one_request_stays_last_and_is_shown_once(provider, session):
    agent = make_agent(provider, "chat", EditableContext(session), Footer())
    provider.script(reading("Brest"), lambda _: edit(session, "tides", "moon") or reading("Cork"))
    await agent.run("Plot the tides.")
    last = provider.requests[-1]
    assert (last.text.count("Step "), last.messages[-1]["content"]) == (1, "Step 3.")
    assert "Plot the moon." in last.text
    assert read(session.path).count("Step ") == 1


async def test_a_compaction_reads_the_edited_conversation(provider, session):
    class Summarise(AbstractCapability):
        async def compact_history(self, ctx, request):
            prompts = [
                p.content
                for m in request.messages
                for p in m.parts
                if isinstance(p, UserPromptPart)
            ]
            part = CompactionPart(f"Asked: {prompts}")
            opening, kept = request.messages[0].parts[0], request.messages[-2:]
            return CompactionResult(
                messages=[ModelRequest([opening, part]), *kept], part=part, handler="test"
            )

    agent = make_agent(provider, "chat", EditableContext(session), Summarise())

    @agent.tool
    def tidy(ctx: RunContext) -> str:
        edit(session, "hunter2", "a password")
        ctx.request_compaction()
        return "Tidied."

    provider.script(Reply(calls=[Call("tidy", {})]), reading("Brest"))
    await agent.run("Log in with hunter2.")
    for request in provider.requests[1:]:
        assert "Asked: ['Log in with a password.']" in request.text
        assert "hunter2" not in request.text
    assert "hunter2" not in read(session.path)


async def test_an_invalid_file_stops_the_run_until_it_is_repaired(provider, session):
    agent = make_agent(provider, "anthropic", EditableContext(session))
    provider.script(reading("Brest"))
    history = (await agent.run("Plot the tides.")).all_messages()
    edit(session, '{"port": "Brest"}', '{"port": Cork}')
    with pytest.raises(InvalidContextError, match="line"):
        await agent.run("Again.", message_history=history)
    assert len(provider.requests) == 2
    edit(session, "Cork}", '"Cork"}')
    await agent.run("Again.", message_history=history)
    assert provider.requests[-1].messages[1]["content"][-1]["input"] == {"port": "Cork"}


async def test_the_model_is_told_of_the_file_only_on_request(provider, tmp_path):
    session = Session.create(tmp_path, dialect="pydantic-ai", self_edit=True)
    await make_agent(provider, "chat", EditableContext(session)).run("Hello.")
    assert str(session.path) in provider.requests[0].text


def test_a_session_of_another_dialect_is_refused(tmp_path):
    with pytest.raises(UnsupportedOperationError, match="anthropic"):
        EditableContext(Session.create(tmp_path, dialect="anthropic"))
