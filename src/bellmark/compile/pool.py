"""A hash table of word sequences, numbered in the order in which they were added."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts
from bellmark.compile.jit import inlined, lean_kernel, wrapping
from bellmark.compile.prefetching import prefetch

ABSENT = -1
_ODD = -0x61C8864680B583EB  # 2**64 over the golden ratio.
_AHEAD = 16
_LOW = 2**32 - 1


class Pool(NamedTuple):
    """An entry is a key and then any other words. A key's first word must fix its length."""

    slots: Counts  # A key's hash above its entry's number plus 1, or 0. At most half are used.
    first: Counts  # Entry e owns the words first[e] to first[e + 1].
    words: NDArray[Any]
    used: Counts  # One number: how many entries there are.

    @classmethod
    def empty(cls, dtype: type = np.int64) -> Self:
        slots, first, used = (np.zeros(size, np.int64) for size in (64, 33, 1))
        return cls(slots, first, np.zeros(256, dtype), used)

    @property
    def size(self) -> int:
        return self.used.item()

    @property
    def filled(self) -> NDArray[Any]:
        return self.words[: self.first.item(self.size)]

    def with_room(self, entries: int, words: int) -> Self:
        """This pool, or a larger one that takes its place, with room for so much more."""
        pool, size = self, self.size
        if size + entries >= len(self.first):
            capacity = 1 << (size + entries).bit_length()
            slots, first = np.full(2 * capacity, 0, np.int64), np.empty(capacity + 1, np.int64)
            first[: size + 1] = self.first[: size + 1]
            _rehash(self.slots, slots)
            pool = pool._replace(slots=slots, first=first)
        if (filled := self.first.item(size)) + words > len(self.words):
            pool = pool._replace(words=np.empty(2 * filled + words, self.words.dtype))
            pool.words[:filled] = self.words[:filled]
        return pool

    def including(self, words: Any, first: Counts, key_lengths: Counts) -> tuple[Self, Counts]:
        """Add those of a run of entries whose keys are new, and give the number of each."""
        pool, numbers = self.with_room(len(key_lengths), len(words)), np.empty_like(key_lengths)
        with wrapping():
            _include(pool, words, first, key_lengths, numbers)
        return pool, numbers

    def clear(self) -> None:
        self.slots[:] = self.used[:] = 0


@inlined
def mixed(code: int, word: int) -> int:
    """A hash with one more word stirred in."""
    return (code ^ word ^ (word >> 32) ^ (code >> 29)) * np.int64(_ODD)  # type: ignore[return-value]


@inlined
def hash_of(key: Any, begin: int, length: int) -> int:
    code: Any = np.int64(0)
    for at in range(begin, begin + length):
        code = mixed(code, np.int64(key[np.uint64(at)]))  # type: ignore[arg-type]
    return shortened(code)


@inlined
def shortened(code: Any) -> int:
    """The best 31 bits of a hash."""
    return (code >> 33) & (_LOW >> 1)


@inlined
def expect(pool: Pool, code: int) -> None:
    """Begin to fetch what `find` will need, which takes far longer than finding."""
    prefetch(pool.slots, code & (len(pool.slots) - 1))


@inlined
def find(pool: Pool, key: Any, begin: int, length: int, code: int) -> int:
    """The number of the entry with this key and hash, or ABSENT."""
    slot = code
    while True:
        held = pool.slots[np.uint64(slot & (len(pool.slots) - 1))]
        if held == 0:
            return ABSENT
        if held >> 32 == code:
            entry = (held & _LOW) - 1
            own, same = pool.first[np.uint64(entry)], 0
            while (
                same < length and pool.words[np.uint64(own + same)] == key[np.uint64(begin + same)]
            ):
                same += 1
            if same == length:
                return entry
        slot += 1


@inlined
def add(pool: Pool, words: Any, begin: int, length: int, code: int) -> int:
    """Add an entry whose key is new, and give its number, or ABSENT if there is no room."""
    entry = pool.used[0]
    own = pool.first[entry]
    if entry + 1 >= len(pool.first) or own + length > len(pool.words):
        return ABSENT
    for at in range(length):
        pool.words[np.uint64(own + at)] = words[np.uint64(begin + at)]
    pool.first[entry + 1], pool.used[0] = own + length, entry + 1
    _place(pool.slots, code << 32 | (entry + 1))
    return entry


@inlined
def _place(slots: Counts, held: int) -> None:
    slot = held >> 32
    while slots[np.uint64(slot & (len(slots) - 1))]:
        slot += 1
    slots[np.uint64(slot & (len(slots) - 1))] = held


@lean_kernel
def _rehash(old: Counts, new: Counts) -> None:
    for held in old:
        if held:
            _place(new, held)


@lean_kernel
def _include(pool: Pool, words: Any, first: Counts, key_lengths: Counts, numbers: Counts) -> None:
    for at in range(len(numbers)):
        numbers[at] = hash_of(words, first[at], key_lengths[at])
    for at in range(len(numbers)):
        code = numbers[at]
        expect(pool, numbers[min(at + _AHEAD, len(numbers) - 1)])
        numbers[at] = find(pool, words, first[at], key_lengths[at], code)
        if numbers[at] == ABSENT:
            numbers[at] = add(pool, words, first[at], first[at + 1] - first[at], code)
