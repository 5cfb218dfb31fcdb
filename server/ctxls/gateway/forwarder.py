"""One HTTP request to a model, from the agent to the provider and back."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import aiohttp
from aiohttp import web

from ctxls.agents.sender import Sender
from ctxls.agents.table import as_in_a_turn, sender_of, with_evident_purpose
from ctxls.core.errors import CtxlsError
from ctxls.dialects.endpoints.body import Body, UnreadableBodyError
from ctxls.dialects.endpoints.complaints import read_complaint
from ctxls.dialects.endpoints.endpoint import Endpoint, Operation, Reply
from ctxls.dialects.endpoints.replies import ReplyReader
from ctxls.gateway import relay
from ctxls.gateway.compression import Inflater, readable_encodings
from ctxls.registry.lease import Lease
from ctxls.registry.registry import Registry

_KEPT_BY_PROVIDER = (
    "The latest request cannot be edited: it names an earlier response (`previous_response_id`), "
    "and the provider keeps that history. Have the agent send its whole history instead."
)
_LONGEST_ERROR_BYTES = 1 << 16


@dataclass
class Forwarder:
    request: web.Request
    upstream_request: relay.UpstreamRequest
    endpoint: Endpoint
    client: aiohttp.ClientSession
    registry: Registry

    async def run(self, operation: Operation) -> web.StreamResponse:
        sender, endpoint, registry = sender_of(self.request.headers), self.endpoint, self.registry
        try:
            earlier = registry.conversations.likely_history(sender.conversation, endpoint.dialect)
            given = Body.parse_after(self._plain_body(), endpoint.history_member, earlier)
            given = given.unwrapped(endpoint.envelopes)
            body = given.redacted(registry.redactions(), endpoint.history_member)
            prompt = replace(endpoint.read(body), is_setup_redacted=body is not given)
            prompt = replace(prompt, model=endpoint.model_in(self.request.path) or prompt.model)
        except UnreadableBodyError as error:
            registry.allow_unreadable(sender, endpoint.dialect, str(error))
            return await self._relay()
        if accepted := self.upstream_request.headers.get("Accept-Encoding"):
            self.upstream_request.headers["Accept-Encoding"] = readable_encodings(accepted)
        if prompt.continues:
            return await self._pass_continuation(sender, given, prompt.continues)
        sender = with_evident_purpose(sender, registry.run.agent, operation, prompt)
        prompt = as_in_a_turn(sender, prompt)
        sender = await registry.run.named(sender, prompt)

        async with registry.lease(sender, endpoint.dialect, prompt) as lease:
            await lease.wait_out_pause()
            edited = await lease.prepare()
            if edited is not None or lease.added_instructions or body is not given:
                history = prompt.history if edited is None else edited
                self._replace_body(endpoint.write(body, history, lease.added_instructions))
            await lease.commit()
            return await self._relay(lease.take_reply, partial(self._take_error, lease))

    async def _pass_continuation(
        self, sender: Sender, body: Body, earlier: str
    ) -> web.StreamResponse:
        if (redacted := body.redacted(self.registry.redactions())) is not body:
            self._replace_body([redacted.joined()])
        conversation = self.registry.continued_by(sender, self.endpoint.dialect, earlier)
        conversation.tell(lambda session: session.remark(_KEPT_BY_PROVIDER))

        async def take_reply(reply: Reply | None) -> None:
            if reply and reply.id:
                self.registry.note_response(conversation, reply.id)

        return await self._relay(take_reply)

    def _plain_body(self) -> bytes:
        encoding = self.upstream_request.headers.get("Content-Encoding", "")
        return Inflater(encoding).feed(b"".join(self.upstream_request.pieces))

    def _replace_body(self, pieces: list[bytes]) -> None:
        self.upstream_request.headers.popall("Content-Encoding", None)
        self.upstream_request = replace(self.upstream_request, pieces=pieces)

    async def _take_error(self, lease: Lease, status: int, error: bytes) -> None:
        complaint = read_complaint(status, error, self._plain_body(), self.endpoint.history_member)
        if complaint:
            if complaint.position is not None and lease.added_instructions:
                added = self.endpoint.messages_added_to(lease.history)
                complaint = complaint._replace(position=complaint.position - added)
            await lease.take_refusal(complaint)

    async def _relay(
        self,
        on_reply: Callable[[Reply | None], Awaitable[None]] | None = None,
        on_error: Callable[[int, bytes], Awaitable[None]] | None = None,
    ) -> web.StreamResponse:
        async with await relay.send(self.client, self.upstream_request) as answer:
            if on_reply is None:
                return await relay.stream_back(self.request, answer, None)
            inflater = Inflater(answer.headers.get("Content-Encoding", ""))
            reader, error = ReplyReader(self.endpoint), bytearray()

            async def observe(chunk: bytes, is_last: bool) -> None:
                # What cannot be read here is the agent's to judge.
                with suppress(CtxlsError):
                    if not answer.ok and len(error) < _LONGEST_ERROR_BYTES:
                        error.extend(inflater.feed(chunk))
                    if not answer.ok and is_last and on_error:
                        await on_error(answer.status, bytes(error))
                    elif answer.ok and not reader.has_ended:
                        reply = reader.feed(inflater.feed(chunk), is_last=is_last)
                        if reader.error and on_error:
                            await on_error(answer.status, reader.error)
                        elif reader.has_ended:
                            await on_reply(reply)

            return await relay.stream_back(self.request, answer, observe)
