"""Real pydantic-ai runs, with a scripted model that keeps each request that it gets."""

import json
from dataclasses import replace

import pytest
from pydantic_ai import Agent, ModelRetry, RunContext
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.exceptions import ModelContextWindowExceededError
from pydantic_ai.messages import (
    BinaryContent,
    BinaryImage,
    FilePart,
    ImageUrl,
    ModelRequest,
    ModelResponse,
    NativeToolCallPart,
    NativeToolReturnPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.usage import RequestUsage

from ctxls.engine import InvalidContextError, OverBudgetError, Session, UnsupportedOperationError
from ctxls.engine.prompts import RECEIPT
from ctxls.engine.pydantic_ai import EditableContext
from engine.conversations import (
    each_document,
    long_conversation,
    note,
    proposal,
    reword,
    spoil,
    texts,
)
from support.files import publish, read, replaced
from support.messages import PICTURE, image, long_output
from support.wire import Wire

CHART = BinaryImage(PICTURE, media_type="image/png")
LOG = long_output("build")


class Script:
    """Each step is a reply's text, its parts, or a function that gives either."""

    def __init__(self, session, *steps, more=(), **options):
        self.steps, self.requests, self.infos = list(steps), [], []
        model = FunctionModel(self.reply)
        self.agent = Agent(model, capabilities=[EditableContext(session), *more], **options)

    def reply(self, messages, info):
        self.requests.append(messages)
        self.infos.append(info)
        step = self.steps.pop(0)
        step = step() if callable(step) else step
        if isinstance(step, ModelResponse):
            return step
        return ModelResponse([TextPart(step)] if isinstance(step, str) else step)

    def parts(self, number):
        return [part for message in self.requests[number] for part in message.parts]

    def saw(self, number):
        return [
            (part.part_kind, part.tool_name if part.part_kind == "tool-call" else part.content)
            for part in self.parts(number)
        ]


def calls(name, **arguments):
    return [ToolCallPart(name, arguments)]


def build():
    return LOG


@pytest.fixture
def person_saves():
    with Wire() as wire:
        wire.initialize()

        def save(path, old, new):
            uri, text = path.as_uri(), read(path)
            wire.open(uri, text, "clm-context-json" if path.suffix == ".json" else "clm-context")
            wire.status()
            line = text[: text.index(old)].count("\n")
            column = text.split("\n")[line].index(old)
            wire.change(uri, 2, line, column, column + len(old), new)
            command = {"command": "ctxls.save", "arguments": [{"uri": uri}]}
            return wire.request("workspace/executeCommand", command)["status"]

        yield save


def test_the_model_and_a_person_edit_a_text_context(tmp_path, person_saves):
    session = Session.create(tmp_path)

    def shorten():
        publish(session.path, replaced(read(session.path), LOG, "It builds."))
        return "Shortened."

    def wait():
        return person_saves(session.path, "port 80", "port 443")

    script = Script(
        session,
        calls("build"),
        calls("shorten"),
        calls("wait"),
        "Done.",
        tools=[build, shorten, wait],
    )
    assert script.agent.run_sync("Serve on port 80.").output == "Done."

    prompt = ("user-prompt", "Serve on port 80.")
    assert script.saw(1) == [prompt, ("tool-call", "build"), ("tool-return", LOG)]
    shortened = [
        ("text", "build {}"),
        ("user-prompt", "It builds."),
        ("text", "shorten {}"),
        ("user-prompt", "Shortened."),
    ]
    assert script.saw(2) == [prompt, *shortened]
    waited = [("text", "wait {}"), ("user-prompt", "saved")]
    assert script.saw(3) == [("user-prompt", "Serve on port 443."), *shortened, *waited]
    assert texts(session.audit()) == ["Serve on port 80.", LOG, "Shortened.", "saved", "Done."]


def test_the_model_and_a_person_edit_a_structured_context(tmp_path, person_saves):
    session = Session.create(tmp_path, document="structured")

    def shorten():
        change = {"op": "replace", "unit": "u1", "message": "m2", "slot": "0", "text": "It builds."}
        return calls("context_edit", **proposal(session, change))

    def wait():
        return person_saves(session.path, "port 80", "port 443")

    script = Script(session, calls("build"), shorten, calls("wait"), "Done.", tools=[build, wait])
    assert script.agent.run_sync("Serve on port 80.").output == "Done."

    prompt = ("user-prompt", "Serve on port 80.")
    assert script.saw(1) == [prompt, ("tool-call", "build"), ("tool-return", LOG)]
    shortened = [("tool-call", "build"), ("tool-return", "It builds."), ("user-prompt", RECEIPT)]
    assert script.saw(2) == [prompt, *shortened]
    waited = [("tool-call", "wait"), ("tool-return", "saved")]
    assert script.saw(3) == [("user-prompt", "Serve on port 443."), *shortened, *waited]
    assert len(session.audit()) == 8


def test_a_refused_proposal_is_a_failed_result(tmp_path):
    session = Session.create(tmp_path, document="structured")
    stale = calls("context_edit", generation="old", operations=[note("A.")])
    script = Script(session, stale, calls("context_edit", self="wrong"), "Done.")
    script.agent.run_sync("Go.")
    for number, reason in ((1, "stale generation"), (2, "validation failed")):
        last = script.parts(number)[-1]
        assert (last.outcome, reason in last.content) == ("failed", True)


@each_document
def test_all_that_a_provider_needs_is_carried_both_ways(tmp_path, document):
    paper = BinaryContent(b"%PDF\xff", media_type="application/pdf")
    # pydantic-ai itself rewrites the native tool parts of any provider but the model's.
    own = {"provider_name": "function"}
    reply = [
        ThinkingPart("Hmm.", id="t1", signature="c2ln", **own),
        NativeToolCallPart("search", {"q": "tides"}, "n1", **own),
        NativeToolReturnPart("search", "None found.", "n1", **own),
        TextPart("Drawing.", id="m1", **own),
        FilePart(CHART),
        ToolCallPart("draw", {"é": [1]}, "c1", **own, provider_details={"s": "x"}),
    ]

    def draw(é: list[int]):
        return ["A chart.", CHART]

    prompt = ["Compare.", CHART, paper, ImageUrl("https://example.com/a.png")]
    session = Session.create(tmp_path, document=document)
    Script(session, reply, "Drawn.", tools=[draw]).agent.run_sync(prompt)
    resumed = Script(Session.open(tmp_path), "Yes.", tools=[draw])
    resumed.agent.run_sync("Sure?")
    request, *replied, returned, _, _ = resumed.parts(0)
    assert request.content == prompt
    assert replied == reply
    assert (returned.tool_call_id, returned.content) == ("c1", ["A chart.", CHART])
    assert session.audit()[2]["content"][1] == image()


@each_document
def test_an_edit_keeps_the_images(tmp_path, document):
    session = Session.create(tmp_path, document=document)
    script = Script(session, "One.", "Two.")
    script.agent.run_sync(["Look.", CHART])
    reword(session, "Look.", "Look closely.")
    script.agent.run_sync("And?")
    assert script.parts(1)[0].content == ["Look closely.", CHART]


@each_document
def test_fixed_instructions_outlive_any_edit_and_count(tmp_path, document):
    session = Session.create(tmp_path, document=document, window=100_000)
    script = Script(session, "One.", "Two.", instructions="Be brief.", system_prompt="You fish.")
    script.agent.run_sync("Hello.")
    assert "You fish." not in read(session.path)
    reword(session, "Hello.", "Bonjour.")
    script.agent.run_sync("Again.")
    assert script.saw(1) == [
        ("system-prompt", "You fish."),
        ("user-prompt", "Bonjour."),
        ("text", "One."),
        ("user-prompt", "Again."),
    ]
    assert script.infos[1].instructions == f"Be brief.\n\n{session.prompt}"

    fresh = Session.create(tmp_path / "fresh", document=document, window=1000)
    with pytest.raises(OverBudgetError, match="Instructions and tools"):
        Script(fresh, instructions="word " * 800).agent.run_sync("Hello.")


def test_usage_calibrates_and_the_reminder_is_never_stored(tmp_path):
    session = Session.create(tmp_path, window=10_000, headroom=0)
    usage = RequestUsage(input_tokens=9000, cache_read_tokens=8000)
    script = Script(session, ModelResponse(calls("look"), usage=usage), "Done.")
    script.agent.tool_plain(name="look")(lambda: "Seen.")
    output = script.agent.run_sync("Go.")
    assert "about 9,0" in script.saw(1)[-1][1]
    assert "Reminder" not in json.dumps(session.audit()) + output.all_messages_json().decode()


@each_document
def test_history_is_stored_once_whether_or_not_it_is_passed(tmp_path, document):
    def copied(messages):
        return [replace(each, parts=[replace(part) for part in each.parts]) for each in messages]

    session = Session.create(tmp_path, document=document)
    script = Script(
        session, calls("build"), "B.", "D.", tools=[build], more=[ProcessHistory(copied)]
    )
    earlier = [ModelRequest([UserPromptPart("Earlier.")]), ModelResponse([TextPart("Yes.")])]
    first = script.agent.run_sync("A.", message_history=earlier)
    reword(session, "Earlier.", "Edited.")
    script.agent.run_sync("C.", message_history=first.all_messages())
    assert texts(session.audit()) == ["Earlier.", "Yes.", "A.", LOG, "B.", "C.", "D."]
    assert script.saw(2)[0] == ("user-prompt", "Edited.")


def test_a_run_goes_on_after_a_repair(tmp_path):
    session, good = Session.create(tmp_path), []

    def blunder():
        good.append(spoil(session))
        return "Edited."

    script = Script(session, calls("blunder"), "Done.", tools=[blunder])
    with pytest.raises(InvalidContextError):
        script.agent.run_sync("Go.")
    publish(session.path, good[0])
    assert script.agent.run_sync().output == "Done."
    assert [content for _, content in script.saw(1)] == ["Go.", "blunder", "Edited."]


def test_compaction_is_refused_and_an_overflow_is_the_providers_error(tmp_path):
    def compact(ctx: RunContext):
        ctx.request_compaction()

    def overflow():
        raise ModelContextWindowExceededError("scripted", "Too long.")

    script = Script(Session.create(tmp_path), calls("compact"), overflow, tools=[compact])
    with pytest.raises(UnsupportedOperationError, match="compaction is not supported"):
        script.agent.run_sync("Go.")
    with pytest.raises(ModelContextWindowExceededError):
        script.agent.run_sync("Again.")


def test_a_fallback_warns(tmp_path):
    session = Session.create(tmp_path, document="structured")
    script = Script(session, "One.", "Two.")
    script.agent.run_sync("Go.")
    spoil(session)
    with pytest.warns(UserWarning, match="malformed JSON"):
        assert script.agent.run_sync("Again.").output == "Two."


@each_document
def test_a_tool_that_crashes_leaves_a_usable_session(tmp_path, document):
    def crash():
        raise RuntimeError

    session = Session.create(tmp_path, document=document)
    script = Script(session, calls("crash"), "Sorry.", tools=[crash])
    with pytest.raises(RuntimeError):
        script.agent.run_sync("Go.")
    script.agent.run_sync("What happened?")
    kinds = [kind for kind, _ in script.saw(1)]
    assert kinds == ["user-prompt", "tool-call", "tool-return", "user-prompt"]


@each_document
def test_retries_and_structured_output_look_as_they_do_without_a_session(tmp_path, document):
    def picky(size: int):
        raise ModelRetry("Smaller.")

    def requests_of(session):
        steps = [
            calls("picky", size="x"),
            calls("picky", size=1),
            calls("final_result", response=7),
        ]
        script = Script(session, *steps, tools=[picky], output_type=int, retries=3)
        assert script.agent.run_sync("Count.").output == 7
        assert [each["role"] for each in session.audit()[-2:]] == ["assistant", "toolResult"]
        results = [part for part in script.parts(2) if part.part_kind == "tool-return"]
        return [(part.outcome, part.model_response_str()) for part in results]

    plain = requests_of(Session.create(tmp_path / "off", enabled=False))
    assert requests_of(Session.create(tmp_path / "on", document=document)) == plain
    assert len(plain) == 2


def test_a_disabled_session_leaves_the_run_alone(tmp_path):
    session = Session.create(tmp_path, document="structured", enabled=False)
    script = Script(session, "One.", "Two.")
    script.agent.run_sync("First.")
    script.agent.run_sync("Second.")
    assert script.saw(1) == [("user-prompt", "Second.")]
    assert (script.infos[1].instructions, script.infos[1].function_tools) == (None, [])
    assert texts(session.audit()) == ["First.", "One.", "Second.", "Two."]


@pytest.mark.parametrize("way", ["run_stream", "iter"])
async def test_other_ways_to_run(tmp_path, way):
    session, files = Session.create(tmp_path), []

    async def stream(messages, info):
        for chunk in ["Do", "ne."] if files else [{0: DeltaToolCall("look", "{}")}]:
            yield chunk

    def look():
        files.append(read(session.path))
        return "Seen."

    script = Script(session, calls("look"), "Done.", tools=[look])
    if way == "iter":
        async with script.agent.iter("Go.") as run:
            assert [node async for node in run]
    else:
        model = FunctionModel(stream_function=stream)
        async with script.agent.run_stream("Go.", model=model) as run:
            await run.get_output()
    assert files[0].endswith("look {}\n")
    assert texts(session.audit()) == ["Go.", "Seen.", "Done."]


def test_a_conversation_from_another_host_goes_on(tmp_path):
    conversation = long_conversation()
    script = Script(Session.create(tmp_path, messages=conversation), "Ready.")
    script.agent.run_sync("Where were we?")
    made, answered = (
        [part.tool_call_id for part in script.parts(0) if part.part_kind == kind]
        for kind in ("tool-call", "tool-return")
    )
    assert sorted(made) == sorted(answered)
    assert len(made) > sum(each["role"] == "toolResult" for each in conversation) > 100
