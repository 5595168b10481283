"""tune's picture. Importing this imports matplotlib."""

import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..._boxes import Box
from ..._rounding import Numbers, is_among
from .trials import Result, Sample

MOST_PIXELS = 1024  # Along a side.


def slice_of(sample: Sample) -> Box:
    """Along the two fastest axes that are more than a few components long, through the most varied part."""
    shape = sample.dataset.shape
    axes = sorted(range(len(shape)), key=lambda axis: (min(shape[axis], 5), axis))[-2:]
    variety = [len(np.unique(sample.numbers_in(part).reshape(-1)[::97])) for _, part in sample.sample]
    box = []
    for axis, side in enumerate(sample.sample[int(np.argmax(variety))][0]):
        length = min(shape[axis], MOST_PIXELS) if axis in axes else 1
        start = min(max((side.start + side.stop - length) // 2, 0), shape[axis] - length)
        box.append(slice(start, start + length))
    return tuple(box)


def draw_curve(axes: Any, lossless: list[Result], results: list[Result]) -> None:
    for codec in dict.fromkeys(result.codec for result in results):
        own = [result for result in results if result.codec == codec and result.largest_error]
        points = sorted((result.largest_error, 100 / result.ratio) for result in own)
        axes.plot([error for error, _ in points], [size for _, size in points], "o-", label=codec)
    for result, style in zip(lossless, (":", "--"), strict=True):
        axes.axhline(100 / result.ratio, color="grey", linestyle=style, label=f"{result.codec}, lossless")
    if any(result.largest_error for result in results):
        axes.set_xscale("log")
    axes.set(title="size against error", xlabel="largest error", ylabel="size, % of raw", ylim=(0, None))
    axes.legend()


def draw_field(axes: Any, values: Numbers, title: str, **colours: Any) -> None:
    axes.set_title(title, parse_math=False)
    if values.ndim < 2:
        axes.plot(values, linewidth=0.7)
    else:
        image = axes.imshow(values, origin="lower", aspect="auto", interpolation="nearest", **colours)
        axes.figure.colorbar(image, ax=axes)


def draw(
    name: str, sample: Sample, lossless: list[Result], results: list[Result], tolerance: float, kind: str
) -> bytes:
    """`kind` is a file's format, such as png."""
    elements = sample.read(box := slice_of(sample))
    values, decoded = (
        sample.numbers_in(elements),
        sample.decoded(sample.trial("lattice", tolerance), box, elements),
    )
    is_hidden = sample.validity.is_masked(values) | is_among(values, [*filter(None, sample.codes)])
    original, changed = (
        np.where(is_hidden, np.nan, sample.scale * each.astype(float))[..., 0].squeeze()
        for each in (values, decoded)
    )

    figure = Figure(figsize=(15, 4.5), layout="constrained")
    curve, field, errors = (figure.add_subplot(1, 3, place) for place in (1, 2, 3))
    draw_curve(curve, lossless, results)
    draw_field(field, original, f"a slice of {name}")
    title = f"its error with --tolerance {tolerance:g}"
    draw_field(errors, changed - original, title, cmap="RdBu_r", vmin=-tolerance, vmax=tolerance)
    picture = io.BytesIO()
    figure.savefig(picture, format=kind)
    return picture.getvalue()
