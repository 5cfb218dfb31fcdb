"""A number that the person did not touch goes out as it came, in an edited message too."""

import pytest

from ctxls.engine import Session
from support.chat import file_with
from support.commands import ctxls
from support.files import guarded_edit
from support.gateway import post

NUMBERS = "[1e400,-1E-400,1.10,0.1234567890123456789012,-0,-0.0,1e2,12345678901234567890123,1.5]"
HISTORY = (
    '[{"role":"user","content":"Measure it.","extra":NUMBERS},'
    '{"role":"assistant","content":[{"type":"text","text":"Measuring."},'
    '{"type":"gauge","marks":NUMBERS},'
    '{"type":"tool_use","id":"toolu_1","name":"measure","input":{"of":"tide","at":NUMBERS}}]},'
    '{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":"PROMPT"}]}]'
).replace("NUMBERS", NUMBERS)
EDITS = [("Measure it.", "Gauge it."), ("Measuring.", "Gauging."), ('"tide"', '"wind"')]


@pytest.mark.parametrize("prompt", ["High.", r"Half of an emoji: \ud83d"])
@pytest.mark.parametrize(("old", "new"), EDITS)
def test_through_the_gateway(gateway, base, provider, old, new, prompt):
    body = f'{{"model":"m","max_tokens":9,"top_p":0.50,"messages":{HISTORY}}}'
    request = base + "/v1/messages", body.replace("PROMPT", prompt).encode()
    post(*request, {"x-ctxls-conversation": "one"})
    gateway.wait_until_stored()
    assert guarded_edit(file_with(old), old, new).succeeded
    post(*request, {"x-ctxls-conversation": "one"})
    sent = provider.requests[-1].text
    assert (new in sent, sent.count(NUMBERS), '"top_p":0.50' in sent) == (True, 3, True)


@pytest.mark.parametrize(("old", "new"), EDITS)
def test_through_the_command_line(tmp_path, old, new):
    path = Session.create(tmp_path, dialect="anthropic").path
    assert ctxls("session", "sync", tmp_path, input=HISTORY).status == 0
    assert guarded_edit(path, old, new).succeeded
    printed = ctxls("session", "sync", tmp_path, input=HISTORY).out
    assert (new in printed, printed.replace(" ", "").count(NUMBERS)) == (True, 3)
