"""Answers the extensions that `ctxls run` gives to Pi and OpenCode. See `launch/extensions`."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any, get_args

from aiohttp import web

from ctxls.agents.sender import Purpose, Sender
from ctxls.dialects.endpoints.body import Body, decoded, to_json
from ctxls.dialects.endpoints.endpoint import Prompt, Reply
from ctxls.engine import prompts
from ctxls.gateway.conversations import Conversations
from ctxls.gateway.editing import Exchange
from ctxls.gateway.errors import RequestRefusedError
from ctxls.store.pausing import Action, Flow

_DIALECT = "pi"


class ExtensionApi:
    def __init__(self, conversations: Conversations) -> None:
        self.add_route: Callable[[str], str] | None = None
        """Set only for the agent whose extension has to name its providers."""
        self._conversations = conversations
        self._unanswered: dict[str | None, Exchange] = {}

    async def answer(self, name: str, data: bytes) -> web.Response:
        body = Body.parse(data)
        identity = Sender("pi", body.text("conversation") or "")
        if name in ("sync", "preview"):
            purpose = Purpose.TURN if name == "sync" else Purpose.COMPACTION
            answer = await self._edit(replace(identity, purpose=purpose), body)
        else:
            answer = to_json(await self._other(name, identity, body))
        return web.Response(body=answer, content_type="application/json")

    async def _edit(self, identity: Sender, body: Body) -> bytes:
        prompt, window = Prompt(body.elements("messages"), body.text("model")), body.get("window")
        async with self._conversations.edit(
            identity, _DIALECT, prompt, window=window if type(window) is int else None
        ) as edited:
            if edited.exchange and identity.purpose is Purpose.TURN:
                self._unanswered[identity.conversation] = edited.exchange
        if edited.history is None:
            return to_json({"messages": None})
        return b"".join(Body.parse(b"{}").pieces("messages", edited.history))

    async def _other(self, name: str, identity: Sender, body: Body) -> object:
        if name == "route" and self.add_route:
            return {"url": self.add_route(body.text("upstream") or "")}
        if name == "prompt":
            path = self._conversations.finder.place_of(identity, _DIALECT).live_file
            return {
                "prompt": prompts.self_edit_prompt(path) if self._conversations.self_edit else None
            }
        if name == "reply":
            if exchange := self._unanswered.pop(identity.conversation, None):
                messages, tokens = body.elements("messages"), body.get("input_tokens")
                tokens = tokens if type(tokens) is int else None
                await exchange.take_reply(Reply(list(map(decoded, messages)), tokens))
            return {}
        if name in ("status", *get_args(Action)):
            return await self._status(identity, name)
        raise RequestRefusedError("The gateway has no such operation.", 404)

    async def _status(self, identity: Sender, action: Any) -> dict[str, object]:
        conversation = await self._conversations.consult(
            lambda finder: finder.existing(identity, _DIALECT)
        )
        if conversation is None:
            return {"path": None, "detail": "", **Flow().as_json()}
        status = await asyncio.wrap_future(conversation.submit(lambda session: session.status()))
        flow = conversation.stored.flow
        return {
            "path": status.path,
            "state": "invalid" if status.problem else status.state,
            "detail": status.problem or status.detail,
            "tokens": status.tokens,
            "limit": status.limit,
            "edited": conversation.summary.has_edits,
            **(flow.read() if action == "status" else flow.apply(action)).as_json(),
        }
