"""Repair an AI agent's live context safely."""
