"""The label-free parts of a recipe that turn a method's codes into the vectors that users get."""

from typing import Any

from skembed import steps
from skembed.base import LINKS, Recipe


def smooth(
    recipe: Recipe, codes: str, n_hops: int, strength: float = 1.0, step: str | None = None
) -> str:
    """Centre the codes, and add their surroundings along ``step``, by default all links."""
    rows = recipe.add("standard_codes", steps.Standardise(), codes)
    if not n_hops:
        return rows
    step = step or recipe.add("step", steps.DiffusionMatrix(), LINKS)
    return recipe.add("smooth", steps.Smooth(n_hops=n_hops, strength=strength), rows, step)


def finish(
    recipe: Recipe, method: Any, codes: str, relevance: float, step: str | None = None
) -> None:
    """Smooth, sharpen and denoise an attribute method's codes, and bring them to length."""
    rows = smooth(recipe, codes, method.smoothing, relevance, step)
    width = len(recipe.fit("smoothed", steps.Standardise(), rows).centre_)
    rows = "smoothed"
    if width > method.n_components:
        rows = recipe.add("reduce", steps.Reduce(width=method.n_components), rows)
    if method.sharpening:
        rows = recipe.add("sharpen", steps.Sharpen(noise=method.sharpening), rows)
        rows = recipe.add("sharpened", steps.Standardise(), rows)
    if method.denoising:
        rows = recipe.add("denoise", steps.Denoise(weight=method.denoising), rows)
    recipe.add("output", steps.OutputLength(width=method.n_components), rows)
