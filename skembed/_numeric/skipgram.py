"""Skip-gram with negative sampling, with one aspect or several.

Every node has a centre vector, and a context vector for each aspect. With one aspect
this is DeepWalk's model; with several, asp2vec's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from skembed._numeric.kernels import inlined, kernel
from skembed._numeric.walks import PADDING, Noise, draw, uniform

SELECTORS = ("gumbel", "hard", "softmax", "uniform")
GUMBEL, HARD, SOFTMAX, UNIFORM = range(len(SELECTORS))

# Literals would be doubles, and halve the speed of the loops.
_single: Any = np.float32
_ZERO, _ONE = _single(0), _single(1)
# A negative that a wide window shares takes many steps at once, and would overshoot.
_MAX_STEP = _single(0.1)
# Only aspects that fit an edge about equally share it.
_COUNTING_TEMPERATURE = _single(0.03)
# Looking up the logistic function and its integral is several times faster than computing them.
_REACH, _RESOLUTION = _single(12), _single(128)
_GRID = (np.arange(2 * _REACH * _RESOLUTION + 1) + 0.5) / _RESOLUTION - _REACH
_CURVES = np.column_stack([1 / (1 + np.exp(-_GRID)), np.logaddexp(0, -np.abs(_GRID))]).astype("f")


class Tables(NamedTuple):
    """What training changes."""

    centres: np.ndarray  # (n_nodes, width)
    contexts: np.ndarray  # (n_nodes, n_aspects, width)


class Objective(NamedTuple):
    """The settings of the loss."""

    window: int
    n_negatives: int
    sample_windows: bool
    share_negatives: bool
    selector: int
    temperature: float
    types: np.ndarray
    selects: np.ndarray  # by node type; other centres score against the mean aspect


@kernel
def train_walks(
    tables: Tables,
    objective: Objective,
    noise: Noise,
    walks: np.ndarray,
    rate: float,
    stream: np.ndarray,
) -> tuple[float, int]:
    """Take steps along each walk. Return the summed loss and the pair count."""
    centres, contexts = tables
    window, n_negatives, is_sampled, is_shared, selector, temperature, types, selects = objective
    bounds, noise_nodes, accept, alias = noise
    n_aspects = contexts.shape[1]
    nodes = np.zeros(2 * window + n_negatives * (1 if is_shared else 2 * window), np.int32)
    slopes = np.zeros((len(nodes), n_aspects), np.float32)
    aspects = np.zeros((3, n_aspects), np.float32)
    gradient = np.zeros(centres.shape[1], np.float32)
    # Wide windows side by side hold nearly the same nodes, so only some are sampled.
    stride = 1 + window // 5 if is_sampled else 1
    total, n_pairs = 0.0, 0
    for row in range(len(walks)):
        length = walks.shape[1]
        while walks[row, length - 1] == PADDING:
            length -= 1
        for position in range(int(uniform(stream) * stride), length if length > 1 else 0, stride):
            # As in word2vec, a window of random size makes near nodes count more.
            reach = 1 + int(uniform(stream) * window) if is_sampled else window
            first, end = max(position - reach, 0), min(position + reach + 1, length)
            n_contexts = end - first - 1
            n_noise = n_negatives if is_shared else n_negatives * n_contexts
            n_nodes = n_noise
            for other in range(first, end):
                if other != position:
                    nodes[n_nodes] = walks[row, other]
                    n_nodes += 1
            # A negative has the type of its context; a shared one, of any in the window.
            for slot in range(n_noise):
                kind = 0
                if len(bounds) > 2:
                    owner = int(uniform(stream) * n_contexts) if is_shared else slot // n_negatives
                    kind = types[nodes[n_noise + owner]]
                nodes[slot] = noise_nodes[
                    draw(accept, alias, bounds[kind], bounds[kind + 1], stream)
                ]

            centre, repeats = walks[row, position], n_contexts if is_shared else 1
            score(centres, contexts, centre, nodes, n_nodes, slopes)
            if n_aspects > 1 and selects[types[centre]]:
                for aspect in range(n_aspects):
                    gumbel = -math.log(-math.log(uniform(stream))) if selector < SOFTMAX else 0.0
                    aspects[0, aspect] = gumbel
                total += select(slopes, n_noise, n_nodes, repeats, aspects, selector, temperature)
            else:
                total += pool(slopes, n_noise, n_nodes, repeats)
            descend(centres, contexts, centre, nodes, n_nodes, slopes, gradient, _single(rate))
            n_pairs += n_contexts
    return total, n_pairs


@inlined
def score(
    centres: np.ndarray,
    contexts: np.ndarray,
    centre: int,
    nodes: np.ndarray,
    n_nodes: int,
    scores: np.ndarray,
) -> None:
    """Write the dot product of the centre with each aspect of each node."""
    for slot in range(n_nodes):
        node = nodes[slot]
        for aspect in range(contexts.shape[1]):
            dot = _ZERO
            for k in range(centres.shape[1]):
                dot += centres[centre, k] * contexts[node, aspect, k]
            scores[slot, aspect] = dot


@inlined
def _pair_loss(dot: float, is_context: bool, repeats: int) -> tuple[float, float]:
    """Return a pair's loss and its slope. A negative counts for each context that shares it."""
    signed = -dot if is_context else dot
    clipped = min(signed, _REACH) if signed > -_REACH else -_REACH  # NaN stays in the table too
    cell = int((clipped + _REACH) * _RESOLUTION)
    loss, slope = max(signed, _ZERO) + _CURVES[cell, 1], _CURVES[cell, 0]
    weight = _ONE if is_context else _single(repeats)
    return weight * loss, -slope if is_context else weight * slope


@inlined
def pool(scores: np.ndarray, n_negatives: int, n_nodes: int, repeats: int) -> float:
    """Return the loss against each node's mean aspect, and turn the scores into its slopes."""
    share, total = _ONE / _single(scores.shape[1]), _ZERO
    for slot in range(n_nodes):
        dot = _ZERO
        for aspect in range(scores.shape[1]):
            dot += scores[slot, aspect]
        loss, slope = _pair_loss(dot * share, slot >= n_negatives, repeats)
        total += loss
        for aspect in range(scores.shape[1]):
            scores[slot, aspect] = slope * share
    return total


@inlined
def select(
    scores: np.ndarray,
    n_negatives: int,
    n_nodes: int,
    repeats: int,
    aspects: np.ndarray,
    selector: int,
    temperature: float,
) -> float:
    """Return the loss over the selected aspects, and turn the scores into its slopes.

    ``aspects[0]`` brings the Gumbel noise. The other two rows are working space.
    """
    logits, soft, losses = 0, 1, 2
    n_aspects, n_contexts = scores.shape[1], n_nodes - n_negatives
    sharpness = _single(1 / temperature if selector < SOFTMAX else selector == SOFTMAX)
    best = 0
    for aspect in range(n_aspects):
        fit, total = _ZERO, _ZERO
        for slot in range(n_nodes):
            if slot >= n_negatives:
                fit += scores[slot, aspect]
            loss, slope = _pair_loss(scores[slot, aspect], slot >= n_negatives, repeats)
            total += loss
            scores[slot, aspect] = slope
        aspects[losses, aspect] = total
        aspects[logits, aspect] = (aspects[logits, aspect] + fit / n_contexts) * sharpness
        if aspects[logits, aspect] > aspects[logits, best]:
            best = aspect
    normaliser, expected, total = _ZERO, _ZERO, _ZERO
    for aspect in range(n_aspects):
        aspects[soft, aspect] = math.exp(aspects[logits, aspect] - aspects[logits, best])
        normaliser += aspects[soft, aspect]
        expected += aspects[soft, aspect] * aspects[losses, aspect]
    for aspect in range(n_aspects):
        probability = aspects[soft, aspect] / normaliser
        weight = _single(aspect == best) if selector == HARD else probability
        total += weight * aspects[losses, aspect]
        # The selection depends on the contexts' scores too (straight through, if hard).
        regret = aspects[losses, aspect] - expected / normaliser
        through_selection = probability * regret * sharpness / _single(n_contexts)
        for slot in range(n_nodes):
            scores[slot, aspect] *= weight
            if slot >= n_negatives:
                scores[slot, aspect] += through_selection
    return total


@inlined
def descend(
    centres: np.ndarray,
    contexts: np.ndarray,
    centre: int,
    nodes: np.ndarray,
    n_nodes: int,
    slopes: np.ndarray,
    gradient: np.ndarray,
    rate: float,
) -> None:
    """Take a gradient step, given the loss's slope in each score."""
    for slot in range(n_nodes):
        node = nodes[slot]
        for aspect in range(contexts.shape[1]):
            step = max(min(rate * slopes[slot, aspect], _MAX_STEP), -_MAX_STEP)
            if abs(slopes[slot, aspect]) < 1e-3:  # most aspects of a window go unselected
                continue
            for k in range(len(gradient)):
                context = contexts[node, aspect, k]
                gradient[k] += step * context
                contexts[node, aspect, k] = context - step * centres[centre, k]
    for k in range(len(gradient)):
        centres[centre, k] -= gradient[k]
        gradient[k] = _ZERO


@kernel
def count_selections(
    tables: Tables, bounds: np.ndarray, neighbours: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return how much of each node's edge weight, in symmetric links, selects each aspect.

    This is the selector without noise and nearly hard, on windows of one neighbour.
    """
    centres, contexts = tables
    counts = np.zeros(contexts.shape[:2], np.float32)
    fits = np.zeros((1, contexts.shape[1]), np.float32)
    window = np.zeros(1, np.int32)
    # Edges are taken by their context, whose aspects then stay in the cache.
    for context in range(len(contexts)):
        window[0] = context
        for edge in range(bounds[context], bounds[context + 1]):
            centre = neighbours[edge]
            score(centres, contexts, centre, window, 1, fits)
            best, total = fits.max(), _ZERO
            for aspect in range(fits.shape[1]):
                fits[0, aspect] = math.exp((fits[0, aspect] - best) / _COUNTING_TEMPERATURE)
                total += fits[0, aspect]
            for aspect in range(fits.shape[1]):
                counts[centre, aspect] += weights[edge] * fits[0, aspect] / total
    return counts


@kernel
def separate_aspects(
    contexts: np.ndarray, nodes: np.ndarray, threshold: float, rate: float
) -> float:
    """Descend on the nodes' aspect cosines of at least ``threshold``; return their summed size."""
    _, n_aspects, width = contexts.shape
    total = 0.0
    for node in nodes:
        before = contexts[node].copy()
        squares = (before * before).sum(axis=1) + _single(1e-12)
        for first in range(n_aspects):
            for second in range(n_aspects):
                dot = _ZERO
                for k in range(width):
                    dot += before[first, k] * before[second, k]
                norms = math.sqrt(squares[first] * squares[second])
                if first == second or abs(dot) < threshold * norms:
                    continue
                total += abs(dot) / norms / 2
                # The gradient grows as vectors shrink, so a step may at most halve the cosine.
                step = _single(math.copysign(min(rate / norms, 0.5 / n_aspects), dot))
                along = dot / squares[first]
                for k in range(width):
                    contexts[node, first, k] -= step * (
                        before[second, k] - along * before[first, k]
                    )
    return total
