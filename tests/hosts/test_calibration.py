"""Each request's size is predicted from the earlier rows of a log alone."""

import json
import random

import pytest

from ctxls.core.tokens import Budget
from ctxls.dialects.pi_messages import reported_tokens
from ctxls.hosts.agent_log import AgentLog
from support.messages import REAL_LOG, coding_conversation, log_rows


def errors_of(lines, path):
    path.touch()
    log, errors = AgentLog(path), []
    for line in lines:
        message = json.loads(line).get("message")
        if message and (reported := reported_tokens(message)):
            earlier = log.refresh()
            predicted = Budget(calibration=earlier.calibration).request_tokens(earlier.size)
            errors.append(abs(predicted - reported) / reported)
        with path.open("ab") as file:
            file.write(line + b"\n")
    return sorted(errors)


def generated_lines():
    """A provider that counts about a token for three characters, and 3,000 for its prompt."""
    generator, tokens, messages = random.Random(1), 3000.0, coding_conversation(600_000)
    for message in messages:
        if message["role"] == "assistant":
            message["usage"] = {"input": 5, "cacheRead": round(tokens) - 5, "cacheWrite": 0}
        tokens += len(json.dumps(message["content"])) / generator.uniform(2.7, 3.3)
    return [json.dumps(row).encode() for row in log_rows("s", messages)]


@pytest.mark.parametrize(
    "source",
    [
        "generated",
        pytest.param("real", marks=pytest.mark.skipif(not REAL_LOG.exists(), reason="no real log")),
    ],
)
def test_the_95th_percentile_is_within_two_percent(source, tmp_path):
    lines = REAL_LOG.read_bytes().splitlines() if source == "real" else generated_lines()
    errors = errors_of(lines, tmp_path / "log.jsonl")
    print(f"{len(errors)} requests; 95th percentile {errors[len(errors) * 95 // 100]:.2%}")
    assert len(errors) > 100
    assert errors[len(errors) * 95 // 100] <= 0.02
