"""Random numbers for kernels: NumPy's SFC64 generator, inlined, which is five times as fast."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.compile.jit import record

u64 = np.uint64


@record
class Stream(NamedTuple):
    words: NDArray[np.uint64]

    def bits(self) -> np.uint64:
        words = self.words
        a, b, c, counter = words[0], words[1], words[2], words[3]
        result = a + b + counter
        words[0] = b ^ (b >> u64(11))
        words[1] = c + (c << u64(3))
        words[2] = ((c << u64(24)) | (c >> u64(40))) + result
        words[3] = counter + u64(1)
        return result

    def uniform(self) -> float:
        """A number from 0 up to 1."""
        return np.int64(self.bits() >> u64(11)) * 2.0**-53

    def split(self, count: int | np.integer) -> tuple[np.uint32, np.uint32]:
        """A whole number below `count`, and the 32 bits that choosing it left unused."""
        bits = self.bits()
        whole = ((bits >> u64(32)) * u64(count)) >> u64(32)
        return np.uint32(whole), np.uint32(bits & u64(2**32 - 1))

    def below(self, count: int | np.integer) -> np.uint32:
        return self.split(count)[0]


def new_stream(seed: np.random.SeedSequence) -> Stream:
    words = np.empty(36, np.uint64)[16:20]  # Padded, to share no cache line with another thread.
    words[:] = np.random.SFC64(seed).state["state"]["state"]
    return Stream(words)
