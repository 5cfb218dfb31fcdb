"""Ends the server when its editor dies, even if another process still holds our input open."""

import os
import threading
import time

import psutil

_CHECK_SECONDS = 1


def exit_with(editor: int) -> None:
    # Inside a container the editor's process ID means nothing, and there is none to wait for.
    if 0 < editor < 2**31 and psutil.pid_exists(editor):
        threading.Thread(target=_wait_and_exit, args=(editor,), daemon=True).start()


def _wait_and_exit(editor: int) -> None:
    while psutil.pid_exists(editor):
        time.sleep(_CHECK_SECONDS)
    os._exit(1)
