"""Draws the README's plot from the table in docs/performance.md: python -m bench.plot"""

from collections import defaultdict
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
HEADER = "| codec | tolerance | bits a value | decode | encode |"


def measured_points() -> dict[str, list[tuple[float, float]]]:
    """Each codec's bits a value and decoding speeds."""
    table = (DOCS / "performance.md").read_text().split(HEADER)[1].split("\n\n")[0]
    points = defaultdict(list)
    for line in table.splitlines()[2:]:
        codec, _, bits, decode, _ = (cell.strip() for cell in line.strip("|").split("|"))
        points[codec].append((float(bits), float(decode.replace(",", ""))))
    return points


def main() -> None:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for codec, points in measured_points().items():
        is_ours = codec.startswith("h5warp")
        bits, speeds = zip(*points, strict=True)
        (line,) = axes.plot(bits, speeds, "o-" if is_ours else "s--", linewidth=2.5 if is_ours else 1.2)
        style = {"color": line.get_color(), "weight": "bold" if is_ours else "normal", "va": "center"}
        axes.text(bits[-1] + 0.25, speeds[-1], codec, style)
    axes.set_title("Turbulence in float32 on an H100, at 1e-2, 1e-3 and 1e-4 of its range", fontsize=11)
    axes.set(xlabel="stored bits a value", ylabel="decoding, GB/s", xlim=(0, 17), ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "h5warp"}):  # The same table, the same file.
        figure.savefig(DOCS / "speed_and_size.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
