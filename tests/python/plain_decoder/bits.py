class Refusal(Exception):
    """Its text is a row of the table under "What a decoder refuses"."""


def require(condition, fault):
    if not condition:
        raise Refusal(fault)


class Bits:
    """Zeros follow the data."""

    def __init__(self, data, position):
        self.data, self.position = data, position

    def read(self, count):
        first, skipped = divmod(self.position, 8)
        self.position += count
        return (
            int.from_bytes(self.data[first : first + count // 8 + 2], "little") >> skipped & (1 << count) - 1
        )

    def pad(self):
        self.position += -self.position % 32
