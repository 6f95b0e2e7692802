"""The label-free parts of a recipe that turn a method's codes into the vectors that users get."""

from typing import Any

from skembed import steps
from skembed.base import LINKS, Recipe
from skembed.methods._inputs import Inputs
from skembed.methods._layout import Layout

# Blocks come before the finishing, so that a search over that shares them. On a larger graph
# they would not stay in the cache, and they come last, when there is room for them.
_MOST_CACHED_NODES = 2**19


def smooth(
    recipe: Recipe, rows: str, n_hops: int, strength: float = 1.0, step: str | None = None
) -> str:
    """Add the surroundings of centred rows along ``step``, by default all links."""
    if not n_hops:
        return rows
    step = step or recipe.add("step", steps.DiffusionMatrix(), LINKS)
    return recipe.add("smooth", steps.Smooth(n_hops=n_hops, strength=strength), rows, step)


def finish(
    recipe: Recipe, method: Any, codes: str, inputs: Inputs, layout: Layout, step: str | None = None
) -> None:
    """Smooth an attribute method's codes, bring them to length, and add the other blocks."""
    standardizes = getattr(method, "standardize", True)

    def standard(name: str, rows: str) -> str:
        return recipe.add(name, steps.Standardise(), rows) if standardizes else rows

    rows = standard("standard_codes", codes)
    if getattr(recipe.steps[codes], "n_components", inputs.width) > layout.code_width:
        rows = recipe.add("reduce", steps.Reduce(width=layout.code_width), rows)
    if recipe.graph.context.n_nodes < _MOST_CACHED_NODES:
        recipe.catch_up(*layout.places)
    rows = smooth(recipe, recipe.keep(rows), method.smoothing, inputs.relevance, step)
    rows = standard("smoothed", rows)
    if method.sharpening:
        rows = recipe.add("sharpen", steps.Sharpen(noise=method.sharpening), rows)
        rows = standard("sharpened", rows)
    if method.denoising:
        rows = recipe.add("denoise", steps.Denoise(weight=method.denoising), rows)
    if standardizes:
        keeps_sizes = bool(inputs.n_columns) and "own_values" not in recipe.steps
        output = steps.OutputLength(width=layout.code_width, keeps_sizes=keeps_sizes)
        rows = recipe.add("output", output, rows)
    recipe.catch_up(*layout.places)
    if layout.gains:
        gains = (1, *(steps.OUTPUT_LENGTH * gain for gain in layout.gains.values()))
        weights = tuple(gain / layout.square**0.5 for gain in gains)
        recipe.add("blocks", steps.Join(weights=weights), rows, *layout.gains)
