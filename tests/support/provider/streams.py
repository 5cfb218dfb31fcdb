"""Server-sent events."""

import json


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def halves(text):
    """Two deltas, so that a reader has to join them."""
    middle = len(text) // 2
    return [half for half in (text[:middle], text[middle:]) if half]
