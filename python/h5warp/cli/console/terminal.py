"""What the user sees: lines, tables and progress. rich is imported late, for a quick start."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

Advance = Callable[[float], None]
REDRAW_SECONDS = 0.1
MOST_WRAPPED_ROWS = 1000  # rich takes a millisecond for each.


def printable(name: bytes | str | os.PathLike[str]) -> str:
    """The names of files and of HDF5's objects are any bytes."""
    text = os.fsencode(name).decode(errors="backslashreplace")
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def complain(message: str) -> None:
    print(f"h5warp: {message}", file=sys.stderr, flush=True)


def warn(message: str) -> None:
    complain(f"warning: {message}")


def listed(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.2f} TB"


def shape_text(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


def ratio_text(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:,.2f}"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A column whose title starts with > is aligned to the right. In a pipe no row is wrapped, for grep."""
    titles, body = [title.lstrip(">") for title in columns], list(rows)
    if sys.stdout.isatty() and len(body) <= MOST_WRAPPED_ROWS:
        from rich.console import Console
        from rich.table import Table

        table = Table(box=None, pad_edge=False)
        for title, column in zip(titles, columns, strict=True):
            table.add_column(title, justify="left" if title == column else "right", overflow="fold")
        for row in body:
            table.add_row(*row)
        return Console(markup=False, emoji=False).print(table)
    formats = [
        f"{'>' if column.startswith('>') else '<'}{max(map(len, cells))}"
        for column, *cells in zip(columns, titles, *body, strict=True)
    ]
    print("\n".join("  ".join(map(format, row, formats)).rstrip() for row in (titles, *body)))


@contextlib.contextmanager
def progress(activity: str, total_bytes: int, quiet: bool = False) -> Iterator[Advance]:
    """Shows a bar if stderr is a terminal."""
    if quiet or not total_bytes or not sys.stderr.isatty():
        yield no_progress
        return
    from rich.console import Console
    from rich.progress import Progress, TransferSpeedColumn

    columns = (*Progress.get_default_columns(), TransferSpeedColumn())
    # Without rich's own thread, so that the process can fork.
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, auto_refresh=False
    ) as bar:
        bar.console.show_cursor()  # A process that is killed could not bring it back.
        task, drawn = bar.add_task(activity, total=total_bytes), time.monotonic()

        def advance(size: float) -> None:
            nonlocal drawn
            bar.advance(task, size)
            if time.monotonic() > drawn + REDRAW_SECONDS:
                bar.refresh()
                drawn = time.monotonic()

        yield advance
        bar.update(task, completed=total_bytes)


class Portion:
    """A part of the progress, which a job uses up however many times it goes over its data."""

    def __init__(self, advance: Advance, size: float, work: float) -> None:
        self._advance, self._left, self._rate = advance, size, size / max(work, 1)

    def __call__(self, work: float) -> None:
        step = min(work * self._rate, self._left)
        self._left -= step
        self._advance(step)

    def expect_passes(self, count: int) -> None:
        self._rate /= count

    def finish(self) -> None:
        self._advance(self._left)
        self._left = 0


def no_progress(_size: float) -> None:
    pass
