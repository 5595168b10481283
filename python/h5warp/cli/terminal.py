"""What the user sees: lines, tables and progress. rich is imported late, for a quick start."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

Advance = Callable[[int], None]
MOST_WRAPPED_ROWS = 1000  # rich takes a millisecond for each.


def printable(name: bytes) -> str:
    """HDF5's names are any bytes."""
    text = name.decode(errors="backslashreplace")
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def complain(message: str) -> None:
    print(f"h5warp: {message}", file=sys.stderr, flush=True)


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
    layouts = [
        f"{'>' if column[0] == '>' else '<'}{max(map(len, cells))}"
        for column, *cells in zip(columns, titles, *body, strict=True)
    ]
    print("\n".join("  ".join(map(format, row, layouts)).rstrip() for row in (titles, *body)))


@contextlib.contextmanager
def progress(activity: str, total_bytes: int, quiet: bool = False) -> Iterator[Advance]:
    """Shows a bar if stderr is a terminal."""
    if quiet or not total_bytes or not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, TransferSpeedColumn

    columns = (*Progress.get_default_columns(), TransferSpeedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        bar.console.show_cursor()  # A process that is killed could not bring it back.
        task = bar.add_task(activity, total=total_bytes)
        yield lambda size: bar.advance(task, size)
