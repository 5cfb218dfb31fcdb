"""What the wire formats own, taken together: the only things that a redaction leaves alone."""

import re

from ctxls.core.wire_shape import WireShape

_WORDS = """
aborted acknowledged action actions adaptive added additional advisor after all allowed annotations
answer any api application apply approval approve approximate args arguments array assistant at
audio auto background base bash before betas bias binary block blocked blocks boolean branch
breakpoint budget by cache cached call caller callers calling calls candidate capability category
char checks choice citation citations cited clear client code command commands commentary compact
compaction completed completion computer concise config const container content contents context
control conversation cost count create created custom data declarations default defer definition
definitions defs delete delta description detail detailed details developer diff dimensions direct
disable disabled display document domains eager edit editor edits effort enabled encoding encrypted
end enum ephemeral error errors examples exclude exclusive executable execution exit failed
feedback fetch file filename files filters final finish flex float format frequency from full
function functions generation gif google grammar h harm height high id identifier ids image in
include incomplete index inline input inputs instruction instructions integer interpreter is item
items jpeg json k keep key kind label language lark least length level limit list load loading
local location logit logprobs low m management max maximum mcp media medium memory message messages
metadata mime min minimal minimum modalities modality mode model ms n name namespace none note null
number object of one only opaque operation options original outcome output outputs p page parallel
parameters part parts patch path pattern pdf penalty pending phase plain png prediction presence
previous priority progress project prompt properties provider px queries query read reason
reasoning record redacted ref reference refusal regex request require required resolution response
result results retention retry return revision role run safety schema screenshot search seed
sequences server servers service session settings shell signature size slot source sources start
state status stderr stdout stop store stream streaming strict string structured success summary
syntax system temperature text texts thinking thought thoughts threshold tier timeout timestamp
title to token tokens tool tools top total trigger truncated truncation ttl turn turns type unit
units update uploaded uri url usage use user uses value variables verbosity video view web webp
width workdir write xhigh
"""
_KIND_FIELDS = """
role type kind part_kind status state outcome phase stopReason finish_reason media_type mimeType
detail effort reasoning_effort summary verbosity display tool_choice service_tier include format
encoding_format truncation syntax ttl mode thinkingLevel allowed_callers modalities
mime_type responseMimeType
"""
_MEASURE_FIELDS = r"""
\w*(?:_tokens|Tokens|_index|_penalty|_px|_ms|_page_number)|exitCode|exit_code|usage
|(?:max|min|top)(?:imum|[A-Z_]\w*)|temperature|timestamp|tokensBefore
|thinkingBudget|candidateCount|trigger|keep|clear_at_least|dimensions|index|revision
"""

WIRE_SHAPE = WireShape(
    words=frozenset(_WORDS.split()),
    kind_fields=frozenset(_KIND_FIELDS.split()),
    measure_fields=re.compile(_MEASURE_FIELDS, re.VERBOSE),
    data_fields=frozenset(["input", "arguments", "args", "details", "response", "variables"]),
    block_fields=frozenset(["content"]),
    text_fields=frozenset(["text", "content", "input", "output", "prompt", "system", "thinking"]),
)
