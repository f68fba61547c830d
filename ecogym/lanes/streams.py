"""A random stream for each lane: xoshiro128+, seeded through SplitMix64.

Blackman and Vigna, "Scrambled linear pseudorandom number generators", ACM TOMS 47 (2021).
"""

import hashlib
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecogym.errors import InputError
from ecogym.lanes.compiler import lane_function
from ecogym.lanes.fields import Field, Lanes, Record
from ecogym.lanes.operations import to_number, where

# One seed gives the world and the newborn unrelated streams.
WORLD, NEWBORN = 0, 1


class Stream(Record):
    """Random numbers. A lane must draw only on its own events, or its neighbours would affect it."""

    def __init__(self) -> None:
        self.s0: Lanes = Field("bits")
        self.s1: Lanes = Field("bits")
        self.s2: Lanes = Field("bits")
        self.s3: Lanes = Field("bits")

    def uniform(self) -> Lanes:
        """The next number in [0, 1)."""
        return self.uniform_where(True)

    def uniform_where(self, wanted: Lanes) -> Lanes:
        """The next number in [0, 1). Only the lanes where `wanted` is true use it up."""
        s0, s1, s2, s3 = self.s0, self.s1, self.s2 ^ self.s0, self.s3 ^ self.s1
        # The generator's low bits are its weak ones.
        result = to_number((self.s0 + self.s3) >> 8) * 2.0**-24
        self.s0 = where(wanted, s0 ^ s3, s0)
        self.s1 = where(wanted, s1 ^ s2, s1)
        self.s2 = where(wanted, s2 ^ (s1 << 9), self.s2)
        self.s3 = where(wanted, (s3 << 11) | (s3 >> 21), self.s3)
        return result


@lane_function
def seed_lane(block: Any, first_slot: int, lane: int, seed: Any, purpose: int) -> None:
    """Start one lane of the stream at `first_slot` from SplitMix64's outputs 2 × purpose + 1 and + 2."""
    for half in range(2):
        z = seed + np.uint64(2 * purpose + half + 1) * np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        z ^= z >> np.uint64(31)
        block[first_slot + 2 * half, lane] = np.uint32(z).view(np.float32)
        block[first_slot + 2 * half + 1, lane] = np.uint32(z >> np.uint64(32)).view(np.float32)


def fold_seeds(seeds: Iterable[Any]) -> NDArray[np.uint64]:
    """Seeds as 64 bits each. A larger one is hashed, so that all its bits count."""
    if isinstance(seeds, np.ndarray) and seeds.ndim == 1 and seeds.dtype.kind in "iu" and not (seeds < 0).any():
        return seeds.astype(np.uint64)
    return np.array([_fold(seed) for seed in seeds], dtype=np.uint64)


def _fold(seed: Any) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"a seed must be a whole number, 0 or more, not {seed!r}")
    whole = operator.index(seed)
    return whole if whole < 2**64 else int.from_bytes(hashlib.sha256(hex(whole).encode()).digest()[:8])
