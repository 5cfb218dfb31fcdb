"""Plugs a session into pydantic-ai. It needs the extra `ctxls[pydantic-ai]`."""

from ctxls.engine.pydantic_ai.capability import EditableContext

__all__ = ["EditableContext"]
