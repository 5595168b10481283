"""A compact tile's lanes: their "Prediction" and "Steps"."""

import math
from types import SimpleNamespace

from .bits import require
from .lattice import even, signed

NO_CELL = SimpleNamespace(value=0, residual=0, mask=None)


class Lane:
    def __init__(self, number, places, lane_above, state):
        self.number, self.places, self.lane_above, self.state = number, places, lane_above, state
        self.lanes_above = number if lane_above else 0
        self.by_step, self.last_mask = {}, 0

    def own(self, step):
        return self.by_step.get(step, NO_CELL)

    def above(self, step):
        return (self.lane_above or self).own(step)

    def take(self, count):
        self.state, bits = divmod(self.state, 2**count)
        return bits


class Wavefront:
    def __init__(self, model, shape, seen):
        self.model, self.seen = model, seen
        (self.nz, self.ny, self.nx), self.count = shape, math.prod(shape)
        self.is_line = self.ny == self.nz == 1
        if self.is_line:
            self.nx = max(32 * math.ceil(self.count / 1024), 128)
            self.ny = math.ceil(self.count / self.nx)
        self.lane_count = even(self.ny, 32)
        self.cells = {}

    def number_of(self, x, y, z):
        return x + self.nx * (y + self.ny * z)

    def places_of(self, lane):
        rows = range(lane, self.ny, self.lane_count)
        places = ((x, y, z) for y in rows for z in range(self.nz) for x in range(self.nx))
        return [place for place in places if self.number_of(*place) < self.count]

    def predict(self, lane, step):
        x, y, z = place = lane.places[step - 2 * lane.number]
        column = 3 if x == self.nx - 1 else min(x, 2)
        border = column + 4 * min(lane.lanes_above, 2) + 12 * min(z, 1)
        total = sum(
            weight * self.cells[x - back, y - up, z - before].value
            for (back, up, before), weight in self.model.weights[border].items()
        )
        north = lane.above(step - 2).value
        fixed = signed(total - 256 * north + 128, 32)
        leans_up = fixed >> 7 & 1
        doubt = (fixed if leans_up else ~fixed) >> 5 & 3

        near = [lane.above(step - 1), lane.own(step - 1), lane.above(step - 2), lane.above(step - 3)]
        level = min((sum(cell.residual for cell in near) % 2**32).bit_length(), 23)
        if z:
            near[3] = self.cells[x, y, z - 1]
        pattern = sum((cell.mask is not None) << bit for bit, cell in enumerate(near))
        context = 36 + pattern if pattern else 1 + min(4 * level + doubt, level + 12)
        self.seen.add(f"{'fitted' if self.model.borders >> border & 1 else 'fixed'} weights")
        self.seen.update((f"border {border}", f"context {context}"))
        return SimpleNamespace(
            place=place, north=north, nearest=north + (fixed >> 8), leans_up=leans_up, context=context
        )

    def refill(self, lanes):
        for lane in lanes:
            if lane.state < 2**16:
                refill = next(self.refills, None)
                require(refill is not None, "compact tile")
                lane.state = lane.state * 2**16 + refill

    def take_bits(self, counts):
        """From each lane, in two rounds."""
        lowest = [lane.take(min(count, 16)) for lane, count in counts.items()]
        self.refill(counts)
        rest = [lane.take(max(count - 16, 0)) for lane, count in counts.items()]
        self.refill(counts)
        return [low + 2**16 * high for low, high in zip(lowest, rest, strict=True)]

    def run_step(self, lanes, step):
        cells, symbols = [self.predict(lane, step) for lane in lanes], {}
        for lane, cell in zip(lanes, cells, strict=True):
            symbols[lane], number = self.model.tables[cell.context][lane.take(12)]
            lane.state = symbols[lane].frequency * lane.state + number
        firsts = [lane.take(min(symbol.raw, 4)) for lane, symbol in symbols.items()]
        self.refill(lanes)
        others = self.take_bits({lane: max(symbol.raw - 4, 0) for lane, symbol in symbols.items()})
        raws = [first + 2**4 * other for first, other in zip(firsts, others, strict=True)]
        lows = self.take_bits(
            {lane: self.model.low_bits * (not each.is_masked) for lane, each in symbols.items()}
        )

        for (lane, symbol), cell, raw, low in zip(symbols.items(), cells, raws, lows, strict=True):
            r = symbol.head * 2**symbol.raw + raw
            if symbol.is_masked:
                lane.last_mask = r - 4 if r else lane.last_mask
                cell.value, cell.residual, cell.mask = cell.north, 0, lane.last_mask
                self.seen.add(f"mask {cell.mask}")
            else:
                difference = -(r + 1) // 2 if r % 2 else r // 2
                cell.value = signed(cell.nearest + (-difference if cell.leans_up else difference), 32)
                cell.residual, cell.mask, cell.low = r, None, low
            if symbol.raw > 4:
                self.seen.add(f"over {20 if symbol.raw > 20 else 4} raw bits")
            self.cells[cell.place] = lane.by_step[step] = cell

    def decode(self, states, refills):
        """The cells, in order."""
        require(min(states) >= 2**16, "compact tile")
        self.refills, lanes = iter(refills), []
        for number, state in enumerate(states):
            lane_above = lanes[-1] if lanes and not self.is_line else None
            lanes.append(Lane(number, self.places_of(number), lane_above, state))
        for step in range(max(len(lane.places) + 2 * lane.number for lane in lanes)):
            self.run_step([lane for lane in lanes if 0 <= step - 2 * lane.number < len(lane.places)], step)
        require(all(lane.state == 2**16 for lane in lanes) and len(list(self.refills)) <= 1, "compact tile")
        self.seen.add("line" if self.is_line else "strips" if self.ny > self.lane_count else "one strip")
        return [self.cells[place] for place in sorted(self.cells, key=lambda place: self.number_of(*place))]
