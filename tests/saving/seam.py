"""Steps in before and after each I/O call of a save."""

from itertools import count

from ctxls.store import disk, ledger

_CALLS = [
    *((disk, name) for name in ("read", "write_new", "exchange", "rename", "remove")),
    (disk, "link"),
    (disk, "sync_directory"),
    (ledger, "commit"),
]


class Seam:
    """Runs `action` at gap number `at`, with the name that `reached` then holds."""

    def __init__(self, monkeypatch, at, action, can_exchange=True):
        self.reached = None
        self._at, self._action, self._gaps = at, action, count()
        if not can_exchange:
            monkeypatch.setattr(disk, "exchange", lambda first, second: False)
        for module, name in _CALLS:
            monkeypatch.setattr(module, name, self._guarded(name, getattr(module, name)))

    def _guarded(self, name, call):
        def guarded(*arguments):
            self._gap(f"before {name}")
            result = call(*arguments)
            self._gap(f"after {name}")
            return result

        return guarded

    def _gap(self, name):
        if next(self._gaps) == self._at:
            self.reached = name
            self._action(name)
