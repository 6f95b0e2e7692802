"""Random numbers and weighted draws for the kernels."""

import numpy as np

from skembed._kernels import inlined, kernel


def new_stream(rng: np.random.Generator) -> np.ndarray:
    """Return the state of a generator for one thread."""
    return rng.integers(2**63, size=1, dtype=np.uint64)


@inlined
def uniform(stream: np.ndarray) -> float:
    """Return a number strictly between 0 and 1, by the SplitMix64 generator."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (np.int64(bits >> np.uint64(12)) + 0.5) * 2.0**-52


@kernel
def alias_tables(weights: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Walker's alias tables for each segment ``weights[bounds[i]:bounds[i + 1]]``."""
    accept = np.ones(len(weights), np.float32)
    alias = np.zeros(len(weights), np.int32)
    for segment in range(len(bounds) - 1):
        start, size = bounds[segment], bounds[segment + 1] - bounds[segment]
        total = 0.0
        for i in range(size):
            total += weights[start + i]
        if total == 0:
            continue
        shares = np.empty(size)
        stack = np.empty(size, np.int64)  # light entries from the front, heavy from the back
        n_light, heavy = 0, size
        for i in range(size):
            shares[i] = weights[start + i] * size / total
            if shares[i] < 1:
                stack[n_light] = i
                n_light += 1
            else:
                heavy -= 1
                stack[heavy] = i
        while n_light > 0 and heavy < size:
            light, donor = stack[n_light - 1], stack[heavy]
            accept[start + light], alias[start + light] = shares[light], donor
            shares[donor] -= 1 - shares[light]
            if shares[donor] < 1:
                stack[n_light - 1] = donor
                heavy += 1
            else:
                n_light -= 1
    return accept, alias


@inlined
def draw(accept: np.ndarray, alias: np.ndarray, start: int, end: int, stream: np.ndarray) -> int:
    """Return a position in a segment: by its weights, or uniformly if the tables are empty."""
    position = start + min(int(uniform(stream) * (end - start)), end - start - 1)
    if len(accept) and uniform(stream) >= accept[position]:
        return start + alias[position]
    return position
