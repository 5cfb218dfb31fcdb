"""Answers the extensions that `ctxls run` gives to some agents. `agents/gateway.ts` calls it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, get_args

from aiohttp import web

from ctxls.agents.sender import Purpose, Sender
from ctxls.agents.table import agent_for
from ctxls.dialects.endpoints.body import Body, decoded, to_json
from ctxls.dialects.endpoints.complaints import complaint_in
from ctxls.dialects.endpoints.endpoint import Prompt, Reply
from ctxls.engine import prompts
from ctxls.engine.served import ServedSession
from ctxls.gateway.errors import RequestRefusedError
from ctxls.registry.lease import Lease
from ctxls.registry.registry import Registry
from ctxls.store.conversations import StoredConversation
from ctxls.store.flow_file import Action, Flow


class ExtensionApi:
    def __init__(self, registry: Registry) -> None:
        self.add_route: Callable[[str], str] | None = None
        """Set only for the agent whose extension has to name its providers."""
        self._registry = registry
        self._agent = agent_for(registry.run.agent)
        self._unanswered: dict[str | None, Lease] = {}

    async def answer(self, name: str, data: bytes) -> web.Response:
        body, dialect = Body.parse(data), self._agent.extension_dialect
        sender = Sender(self._agent.name, body.text("conversation") or "")
        if name == "route" and self.add_route:
            answer = to_json({"url": self.add_route(body.text("upstream") or "")})
        elif name in ("sync", "preview") and dialect:
            purpose = Purpose.TURN if name == "sync" else Purpose.COMPACTION
            sender = replace(sender, purpose=purpose, window=_count(body, "window"))
            answer = await self._edit(sender, dialect, body)
        elif name == "reply":
            answer = to_json(await self._take_reply(sender, body))
        elif name == "refusal":
            answer = to_json(await self._take_refusal(sender, body))
        elif name == "prompt" and dialect:
            answer = to_json({"prompt": self._self_edit_prompt(sender, dialect)})
        elif name in ("status", *get_args(Action)) and dialect:
            answer = to_json(await self._status(sender, dialect, name))
        else:
            raise RequestRefusedError("The gateway has no such operation.", 404)
        return web.Response(body=answer, content_type="application/json")

    async def _edit(self, sender: Sender, dialect: str, body: Body) -> bytes:
        prompt = Prompt(body.elements("messages"), body.text("model"))
        async with self._registry.lease(sender, dialect, prompt) as lease:
            await lease.wait_out_pause()
            edited = await lease.prepare()
            await lease.commit()
        if sender.purpose is Purpose.TURN:
            self._unanswered[sender.conversation] = lease
        if edited is None:
            return to_json({"messages": None})
        return b"".join(Body.parse(b"{}").pieces("messages", edited))

    async def _take_reply(self, sender: Sender, body: Body) -> object:
        if lease := self._unanswered.pop(sender.conversation, None):
            messages = list(map(decoded, body.elements("messages")))
            await lease.take_reply(Reply(messages, _count(body, "input_tokens")))
        return {}

    async def _take_refusal(self, sender: Sender, body: Body) -> object:
        lease = self._unanswered.pop(sender.conversation, None)
        if lease and (complaint := complaint_in(body.text("error") or "")):
            # The agent translates its messages on their way, so a position means another message.
            await lease.take_refusal(complaint._replace(position=None))
        return {}

    def _self_edit_prompt(self, sender: Sender, dialect: str) -> str | None:
        if not self._registry.run.self_edit:
            return None
        known = self._registry.named(sender, dialect)
        new = StoredConversation.named(sender.agent, sender.conversation or "", dialect)
        return prompts.self_edit_prompt((known.stored if known else new).live_file)

    async def _status(self, sender: Sender, dialect: str, action: Any) -> dict[str, object]:
        conversation = self._registry.named(sender, dialect)
        if conversation is None:
            return {"path": None, "detail": "", **Flow().as_json()}
        status, flow = await conversation.ask(ServedSession.status), conversation.stored.flow
        return {
            "path": status.path,
            "state": "invalid" if status.problem else status.state,
            "detail": status.problem or status.detail,
            "tokens": status.tokens,
            "limit": status.limit,
            "edited": conversation.entry.has_edits,
            **(flow.read() if action == "status" else flow.apply(action)).as_json(),
        }


def _count(body: Body, name: str) -> int | None:
    value = body.get(name)
    return value if type(value) is int else None
