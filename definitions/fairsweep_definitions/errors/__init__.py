"""The errors that a user can fix, each with its exit code."""

from pathlib import Path


class FairsweepError(Exception):
    """A problem that is shown as a message, never as a traceback."""

    exit_code = 2


class InputError(FairsweepError, ValueError):
    """A wrong argument or file. The message reads `file: place: problem. Fix: fix`."""

    def __init__(
        self, problem: str, *, file: Path | str | None = None, place: str = "", fix: str = ""
    ) -> None:
        self.problem, self.file, self.place, self.fix = problem, file, place, fix
        located = ": ".join(str(part) for part in (file, place, problem) if part)
        super().__init__(f"{located}\n  Fix: {fix}" if fix else located)

    def in_row(self, file: Path | str | None, place: str) -> "InputError":
        """The same mistake, inside the row at this place of a file."""
        where = ", ".join(filter(None, [place, self.place]))
        return InputError(self.problem, file=file, place=where, fix=self.fix)


class SetupError(FairsweepError, RuntimeError):
    """A provider, broker or disk that cannot be used."""

    exit_code = 3

    def __init__(self, problem: str, *, fix: str = "") -> None:
        self.problem, self.fix = problem, fix
        super().__init__(f"{problem}\n  Fix: {fix}" if fix else problem)
