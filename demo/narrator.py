"""Prints a story in numbered chapters."""

from foreseal.report.terminal.parts import View, line, lines, show


class Narrator:
    """Prints the chapters of a story."""

    def __init__(self) -> None:
        self._chapters = 0

    def chapter(self, title: str, *sentences: str) -> None:
        """Starts the next chapter."""
        self._chapters += 1
        heading = line(f"━━ {self._chapters}. {title}", "bold cyan")
        self.say(*([""] if self._chapters > 1 else []), heading, *sentences)

    def say(self, *views: View | str) -> None:
        """Prints paragraphs and tables."""
        show(lines(*views))

    def verbatim(self, *texts: str) -> None:
        """Prints lines that are to be copied, and so must not be folded."""
        show(lines(*texts), fold=False)
