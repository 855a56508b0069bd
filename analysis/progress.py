"""A progress bar on a terminal, and a line at each tenth of the way in a log."""

import sys
from typing import Self

from rich import progress
from rich.console import Console


class Progress:
    """Shows nothing if it has no label."""

    def __init__(self, label: str | None, done: int, total: int) -> None:
        self._label, self._done, self._total = label, done, total
        self._failed = 0
        self._note = ""
        console = Console(stderr=True)
        self._logging = bool(label) and not console.is_terminal
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("{task.fields[remark]}", style="yellow"),
            console=console,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not label or self._logging,
        )
        self._row = self._bar.add_task(label or "", total=total, completed=done, remark="")

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def advance(self, *, failed: bool) -> None:
        self._failed += failed
        self.reach(self._done + 1)

    def reach(self, done: int) -> None:
        if done > self._done:
            before, self._done = self._done, done
            self._show(log=done * 10 // self._total > before * 10 // self._total)

    def note(self, words: str) -> None:
        if words != self._note:
            self._note = words
            self._show(log=bool(words))

    def _show(self, *, log: bool) -> None:
        remark = ", ".join(filter(None, (f"{self._failed} failed" if self._failed else "", self._note)))
        self._bar.update(self._row, completed=self._done, remark=remark)
        if log and self._logging:
            print(f"{self._label}: {self._done}/{self._total} {remark}".rstrip(), file=sys.stderr, flush=True)
