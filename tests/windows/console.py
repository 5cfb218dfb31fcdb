"""Presses a console's keys at one process.

Windows does so by starting a thread at `CtrlRoutine` in each process of the console. Wine has that
routine, but does not call it for Ctrl+Break.
"""

import _winapi
import ctypes
from ctypes import c_size_t, c_ulong, c_void_p

EVENTS = {"Ctrl+C": 0, "Ctrl+Break": 1}


def press(key, process_id):
    """Returns when the process has handled it."""
    routine = ctypes.cast(ctypes.WinDLL("kernelbase").CtrlRoutine, c_void_p)
    start = ctypes.WinDLL("kernel32").CreateRemoteThread
    start.argtypes = [c_void_p, c_void_p, c_size_t, c_void_p, c_void_p, c_ulong, c_void_p]
    start.restype = c_void_p
    process = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, process_id)
    thread = start(process, None, 0, routine, EVENTS[key], 0, None)
    assert thread
    _winapi.WaitForSingleObject(thread, _winapi.INFINITE)
    for handle in (thread, process):
        _winapi.CloseHandle(handle)
