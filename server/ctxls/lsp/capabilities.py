"""Asks what the client supports, by a dotted path such as `workspace.apply_edit`."""

from functools import reduce
from typing import Any

from lsprotocol import types


def capability(client: types.ClientCapabilities, path: str) -> Any:
    return reduce(lambda group, name: group and getattr(group, name), path.split("."), client)
