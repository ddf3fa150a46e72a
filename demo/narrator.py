"""Prints a story in numbered chapters."""

from foreseal.report.terminal.parts import View, console, line, lines


class Narrator:
    """Prints the chapters of a story."""

    def __init__(self) -> None:
        self._console = console()
        self._chapters = 0

    def chapter(self, title: str, *sentences: str) -> None:
        """Starts the next chapter."""
        self._chapters += 1
        heading = line(f"━━ {self._chapters}. {title}", "bold cyan")
        self.say(*([""] if self._chapters > 1 else []), heading, *sentences)

    def say(self, *views: View) -> None:
        """Prints paragraphs and tables."""
        self._console.print(lines(*views), crop=False)

    def verbatim(self, *texts: str) -> None:
        """Prints lines that are to be copied, and so must not be folded."""
        for text in texts:
            self._console.print(line(text), soft_wrap=True)
