"""What a live file's conversation is called."""

import hashlib
import os

from ctxls.core.naming import conversation_name
from ctxls.hosts.host import Description
from ctxls.workspace.live_file import LiveFile


def name_of(live: LiveFile, description: Description | None = None) -> str:
    description = description or live.host.describe()
    return conversation_name(
        description.prompt, hashlib.sha256(os.fsencode(live.path)).hexdigest()[:6]
    )
