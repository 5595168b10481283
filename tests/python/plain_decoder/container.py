import math
import struct
from types import SimpleNamespace


def crc32c(data, previous=0):
    register = previous ^ 0xFFFFFFFF
    for byte in data:
        register ^= byte
        for _ in range(8):
            register = register >> 1 ^ (0x82F63B78 if register & 1 else 0)
    return register ^ 0xFFFFFFFF


class Bits:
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


def read_header(chunk):
    header = SimpleNamespace()
    magic, version, header.codec, header.partition_log2, zero = struct.unpack_from("<4s4B", chunk)
    header.body_words, header.kind, header.big_endian, header.mode = struct.unpack_from("<I3B", chunk, 8)
    header.size, header.parts = struct.unpack_from("<II", chunk, 16)
    header.shape = struct.unpack_from("<5I", chunk, 24)
    header.parameters = chunk[44:60]
    header.fill, _, header.keep, header.crc = struct.unpack_from("<QQQI", chunk, 60)
    assert (magic, version, zero, header.crc) == (b"H5WP", 1, 0, crc32c(chunk[:84]))
    return header


def verified_body(chunk, header):
    segments = math.ceil(header.body_words / 1024)
    body = chunk[88 + 4 * segments :]
    assert len(body) == 4 * header.body_words
    for i, checksum in enumerate(struct.unpack_from(f"<{segments}I", chunk, 88)):
        assert checksum == crc32c(body[4096 * i : 4096 * (i + 1)], (header.crc + i) % 2**32)
    return body


def read_index(body, header, units):
    """Yields each unit's first bit, length and flag."""
    size = 1 << header.partition_log2
    partitions = math.ceil(units / size)
    end = 2 * partitions
    for partition in range(partitions):
        offset, code = struct.unpack_from("<II", body, 8 * partition)
        assert offset == end
        minimum, width, has_flags = code % 2**20, code >> 20 & 31, code >> 25
        table = Bits(body, 32 * offset)
        count = min(size, units - partition * size)
        fields = [(minimum + table.read(width), table.read(has_flags)) for _ in range(count)]
        position = 32 * math.ceil(table.position / 32)
        for length, flag in fields:
            yield position, length, flag
            position += length
        end = math.ceil(position / 32)
    assert body[4 * end :] == bytes(16)
