"""Compressing a sample of a dataset as pack would, and measuring the outcome."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..._boxes import Box
from ..._rounding import Numbers
from ..checking.errors import Errors
from ..console.terminal import no_progress
from ..contents.blocks import sample_boxes
from ..contents.conventions import Declared, validity_of
from ..contents.elements import Elements
from ..contents.stored import Stored
from ..planning.choice import Choice, Chooser
from ..planning.coding import coded
from ..planning.packer import chunks_for
from ..planning.passes import Passes, round_trip
from ..planning.tails import Survey
from ..planning.trial import Trial

SAMPLE_BYTES = 32 << 20
LATTICES = "lattice", "compact"
CODECS = {"lattice": "tolerance", "compact": "tolerance", "zfp": "zfp-accuracy"}


@dataclass(frozen=True)
class Result:
    codec: str
    tolerance: float  # In the units that readers see. Zero if it is lossless.
    ratio: float
    largest_error: float
    rms_error: float


class Sample(Passes):
    """Whole chunks from all over the dataset, which stand for all of it."""

    def __init__(self, dataset: Stored, declared: Declared) -> None:
        super().__init__(dataset, chunks_for(dataset, {}), no_progress)
        self.declared, self.validity = declared, validity_of(dataset, declared)
        self.scale = declared.scale or 1
        self.is_held &= dataset.held_bytes <= SAMPLE_BYTES
        if not self.is_held:
            self.sample = [(box, self.read(box)) for box in sample_boxes(dataset, self.chunks, SAMPLE_BYTES)]
        self.nbytes = sum(elements.nbytes for _, elements in self.sample)
        survey = Survey(self.validity)
        for _, elements in self.sample:
            survey.add(self.numbers_in(elements))
        spread = survey.spread()
        self.codes = spread.codes
        self.span = self.scale * (spread.span or (spread.data[-1] - spread.data[0] if spread.data else 0))

    def all(self) -> Iterator[tuple[Box, Elements]]:
        return iter(self.sample)

    def numbers_in(self, elements: Elements) -> Numbers:
        return self.validity.numeric.numbers_in(elements)

    def trial(self, codec: str, tolerance: float) -> Trial:
        options = {CODECS[codec]: tolerance, "integers": True, "coordinates": True}
        choice = Chooser(self, options, self.declared).choose(may_sample=False) if tolerance else Choice()
        return Trial(self, coded(choice, codec == "compact"), self.validity)

    def decoded(self, trial: Trial, box: Box, elements: Elements) -> Numbers:
        words = trial.choice.fit.words
        return self.numbers_in(
            round_trip(self.dataset, words, trial.rounded(box, elements), self.chunks, trial.fill)
        )

    def result(self, codec: str, tolerance: float) -> Result:
        trial, errors, stored_bytes = self.trial(codec, tolerance), Errors(self.validity), 0
        for box, elements in self.sample:
            errors.add(box, self.decoded(trial, box, elements), self.numbers_in(elements))
            stored_bytes += trial.encoded(box, elements, self.chunks).size
        return Result(
            codec, tolerance, self.nbytes / stored_bytes, self.scale * errors.largest, self.scale * errors.rms
        )
