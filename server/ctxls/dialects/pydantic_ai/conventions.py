"""What the two directions of the conversion agree on."""

from datetime import UTC, datetime
from typing import Any

from pydantic import ConfigDict, TypeAdapter
from pydantic_ai.messages import ModelRequestPart, ModelResponsePart, UserContent

CARRIED = "pydanticAi"
"""The key, in a message or a block, for what the native shape has no field for."""

FROM_SESSION = datetime.fromtimestamp(0, UTC)
"""The timestamp of all that is made from the session's messages, so it is never stored again."""

_CONFIG = ConfigDict(defer_build=True, ser_json_bytes="base64", val_json_bytes="base64")
REQUEST_PART: TypeAdapter[ModelRequestPart] = TypeAdapter(ModelRequestPart, config=_CONFIG)
RESPONSE_PART: TypeAdapter[ModelResponsePart] = TypeAdapter(ModelResponsePart, config=_CONFIG)
USER_CONTENT: TypeAdapter[UserContent] = TypeAdapter(UserContent, config=_CONFIG)
FIELDS: TypeAdapter[dict[str, Any]] = TypeAdapter(dict[str, Any], config=_CONFIG)
