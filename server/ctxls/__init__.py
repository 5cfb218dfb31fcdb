"""Repair an AI agent's live context safely. The public API is `ctxls.engine`."""

__version__ = "0.3.0"
