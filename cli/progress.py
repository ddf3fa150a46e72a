"""A progress bar on stderr, for work that turns out to be long."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

# Seconds before a bar appears, and between the lines that stand in for it in a log file.
_PATIENCE = 0.7
_LINE_EVERY = 10.0


class Bar:
    def __init__(self) -> None:
        self._since = time.monotonic()
        self._progress: Progress | None = None

    def __call__(self, task: str, done: int, total: int) -> None:
        waited = time.monotonic() - self._since
        if done >= total:
            self.close()
        elif not sys.stderr.isatty():
            if waited > _LINE_EVERY:
                print(f"{task}: {done:,} of {total:,}", file=sys.stderr)
                self._since = time.monotonic()
        elif waited > _PATIENCE:
            progress = self._progress = self._progress or _start()
            progress.update(progress.task_ids[0], description=task, completed=done, total=total)

    def close(self) -> None:
        if self._progress:
            self._progress.stop()
            self._progress = None


def _start() -> Progress:
    from rich.progress import Progress

    from foreseal.report.terminal.parts import console

    progress = Progress(console=console(stderr=True), transient=True, redirect_stdout=False)
    progress.add_task("")
    progress.start()
    return progress
