"""The providers' limits, in one place since they change.

They are from platform.claude.com/docs/en/build-with-claude/vision and the Messages API's reference.
The models that refuse a final assistant message are known only from users' reports.
"""

import re

MOST_REQUEST_BYTES = 32 * 1024 * 1024
MOST_IMAGE_BASE64 = 10 * 1024 * 1024
LONGEST_SIDE = 8000
LONGEST_SIDE_AMONG_MANY = 2000
MANY_IMAGES = 20
"""With more than this many in a request, the lower limit on a side applies."""
CALL_ID = re.compile(r"[a-zA-Z0-9_-]+")
FIRST_CLAUDE_WITHOUT_PREFILL = (4, 6)


def most_images(window: int | None) -> int:
    return 600 if window and window > 200_000 else 100
