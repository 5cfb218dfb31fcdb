"""One HTTP request to a model: edits it, relays it, and reads the reply as it goes by."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import aiohttp
from aiohttp import web

from ctxls.agents.sender import Sender
from ctxls.agents.table import sender_of, with_evident_purpose
from ctxls.core.errors import CtxlsError
from ctxls.dialects.endpoints.body import Body, UnreadableBodyError
from ctxls.dialects.endpoints.complaints import read_complaint
from ctxls.dialects.endpoints.endpoint import Endpoint, Operation, Reply
from ctxls.dialects.endpoints.replies import ReplyReader
from ctxls.gateway import relay
from ctxls.gateway.compression import Inflater, readable_encodings
from ctxls.gateway.conversations import Conversations, EditedRequest

_KEPT_BY_PROVIDER = (
    "The latest request cannot be edited: it names an earlier response (`previous_response_id`), "
    "and the provider keeps that history. Have the agent send its whole history instead."
)
_LONGEST_ERROR_BYTES = 1 << 16


@dataclass
class Forwarding:
    request: web.Request
    upstream_request: relay.UpstreamRequest
    endpoint: Endpoint
    client: aiohttp.ClientSession
    conversations: Conversations

    async def run(self, operation: Operation) -> web.StreamResponse:
        identity, endpoint = sender_of(self.request.headers), self.endpoint
        try:
            encoding = self.request.headers.get("Content-Encoding", "")
            given = Body.parse(Inflater(encoding).feed(self.upstream_request.pieces[0]))
            body = given.redacted(self.conversations.redactions(), endpoint.history_member)
            prompt = endpoint.read(body)
        except UnreadableBodyError as error:
            await self.conversations.allow_unreadable(identity, endpoint.dialect, str(error))
            return await self._relay()
        if accepted := self.upstream_request.headers.get("Accept-Encoding"):
            self.upstream_request.headers["Accept-Encoding"] = readable_encodings(accepted)
        if prompt.continues:
            return await self._pass_continuation(identity, given, prompt.continues)
        identity = with_evident_purpose(identity, None, operation, prompt)
        async with self.conversations.edit(
            identity, endpoint.dialect, prompt, is_setup_redacted=body is not given
        ) as edited:
            if edited.history is not None or edited.added_instructions or body is not given:
                history = prompt.history if edited.history is None else edited.history
                self._replace_body(endpoint.write(body, history, edited.added_instructions))
            if edited.exchange is None:
                return await self._relay()
            return await self._relay(edited.exchange.take_reply, partial(self._take_error, edited))

    async def _pass_continuation(
        self, identity: Sender, body: Body, earlier: str
    ) -> web.StreamResponse:
        if (redacted := body.redacted(self.conversations.redactions())) is not body:
            self._replace_body([redacted.joined()])
        conversation = await self.conversations.consult(
            lambda finder: finder.continued_by(identity, self.endpoint.dialect, earlier)
        )
        conversation.submit_quietly(lambda session: session.remark(_KEPT_BY_PROVIDER))

        async def take_reply(reply: Reply | None) -> None:
            conversation.update(reply_id=reply and reply.id)

        return await self._relay(take_reply)

    def _replace_body(self, pieces: list[bytes]) -> None:
        self.upstream_request.headers.popall("Content-Encoding", None)
        self.upstream_request = replace(self.upstream_request, pieces=pieces)

    async def _take_error(self, edited: EditedRequest, status: int, error: bytes) -> None:
        encoding = self.upstream_request.headers.get("Content-Encoding", "")
        sent = Inflater(encoding).feed(b"".join(self.upstream_request.pieces))
        complaint = read_complaint(status, error, sent, self.endpoint.history_member)
        if complaint and edited.exchange:
            if complaint.position is not None and edited.added_instructions:
                added = self.endpoint.messages_added_to(edited.exchange.history)
                complaint = complaint._replace(position=complaint.position - added)
            await edited.exchange.take_refusal(complaint)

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
                        if reader.has_ended:
                            await on_reply(reply)

            return await relay.stream_back(self.request, answer, observe)
