"""A loop in C has no safepoint, so only the end of the process stops it. This tells the successor whose it was."""

import faulthandler
import os
import re
import signal
import threading
from functools import cache
from pathlib import Path

GRACE_S = 10.0
# Processor time, so that a suspended process is not ended as it wakes. Windows has no such timer.
_SIGNAL = getattr(signal, "SIGVTALRM", None)
_CALL = re.compile(r'File "(.*)", line (\d+) in .*\n.* in call_within\n')


class _LastWords:
    """Each entry is a NUL, a line that names a family's turn, and the stack that Python dumps as the process ends."""

    def __init__(self) -> None:
        path = os.environ.get("WARCLOCK_LAST_WORDS")  # The launcher gives each start of a federate the same.
        self._file = open(path, "a+b", buffering=0) if path else None  # noqa: SIM115
        said = Path(path).read_bytes() if path else b""
        self._length, self._places = len(said), dict[str, str]()
        for entry in said.decode(errors="replace").split("\0"):
            if call := _CALL.search(entry):
                self._places[entry.partition("\n")[0]] = f"{Path(call[1]).name}, line {call[2]}"
        if _SIGNAL:
            faulthandler.register(_SIGNAL, self._file or 2, chain=True)

    def begin(self, turn: str) -> str | None:
        if self._file:
            self._file.truncate(self._length)
            self._file.write(f"\0{turn}\n".encode())
        return self._places.get(turn)


_last_words = cache(_LastWords)


def where_it_hung(family: str, time_s: float | None) -> str | None:
    """Call it before a family's turn. Return the file and line, if that turn ended an earlier process."""
    return _last_words().begin(f"{time_s} {family!r}")


def end_process_after(limit_s: float | None, thread: int) -> None:
    """Allow a call well over its limit. None takes that back. There is one timer, and the main thread has it."""
    if _SIGNAL and thread == threading.main_thread().ident:
        _last_words()
        signal.setitimer(signal.ITIMER_VIRTUAL, 0 if limit_s is None else min(2 * limit_s + GRACE_S, 1e8))
