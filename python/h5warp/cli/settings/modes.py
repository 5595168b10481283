"""A mode in prose, and what it may lose."""

import math

import numpy as np

from ..._loss import Loss
from ..._settings import Mode

PHRASES = {
    "lossless": "lossless",
    "tolerance": "error at most {tolerance:g}",
    "keepbits": "{keepbits} mantissa bits kept",
    "zfp-rate": "zfp, {rate:g} bits a value",
    "zfp-precision": "zfp, {precision} bit planes",
    "zfp-accuracy": "zfp, error at most {accuracy:g}",
    "zfp-expert": "zfp, {minbits} to {maxbits} bits a block, {maxprec} bit planes, down to 2^{minexp}",
    "zfp-reversible": "zfp, lossless",
}


def phrase_for(mode: Mode) -> str:
    return PHRASES[mode.name].format(**mode.parameters)


def describe_mode(mode: Mode) -> str:
    kept = "" if mode.keep is None else f", {mode.keep:g} exact"
    return phrase_for(mode) + kept + ", compact" * mode.is_compact


def loss_by(mode: Mode, rank: int) -> Loss | None:
    if not mode.is_lossy:
        return None
    parameters = mode.parameters
    relative = 2.0 ** -(parameters["keepbits"] + 1) if "keepbits" in parameters else 0
    tolerance = parameters.get("tolerance") or parameters.get("accuracy") or (0.0 if relative else math.inf)
    return Loss(phrase_for(mode), np.full((1,) * rank, tolerance), relative)
