"""Markdown tables, printed a row at a time."""


def table(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def speed(size: int, seconds: float) -> str:
    """In GB/s."""
    rate = size / seconds / 1e9
    return f"{rate:,.0f}" if rate >= 100 else f"{rate:.2f}"


def verdict(target: object, met: bool) -> str:
    return f"{target}" if met else f"{target}, MISSED"
