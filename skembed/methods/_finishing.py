"""The stage of a recipe that turns a method's codes into vectors, without labels."""

from skembed._engine import steps
from skembed._engine.parameters import parameter, with_parameters
from skembed._engine.recipe import Output, Recipe
from skembed._utils.rules import HOPS, real
from skembed.methods._layout import Layout


@with_parameters
class SmoothSettings:
    """The parameter of `smooth`."""

    smoothing: int = parameter(
        12, HOPS, "Hops over which the vectors are smoothed. 0 is off.", main=True
    )


@with_parameters
class FinishSettings(SmoothSettings):
    """The parameters of `finish`."""

    sharpening: float = parameter(
        0.0,
        real(0, 100),
        "Damp directions whose variance is below this multiple of the mean. 0 is off.",
    )
    denoising: float = parameter(
        0.5,
        real(0, 100),
        "How strongly to pull each vector toward groups of similar ones. 0 is off.",
    )


def smooth(
    recipe: Recipe,
    rows: Output,
    settings: SmoothSettings,
    strength: float = 1.0,
    along: Output | None = None,
) -> Output:
    """Add to centred rows their neighbours' mean, ``along`` a matrix or else all links."""
    if not settings.smoothing:
        return rows
    along = along or recipe.add("diffusion", steps.DiffusionMatrix(), recipe.links)
    step = steps.Smooth(n_hops=settings.smoothing, strength=strength)
    return recipe.add("smooth", step, rows, along, consume=True)


def finish(
    recipe: Recipe,
    codes: Output,
    settings: FinishSettings,
    layout: Layout,
    relevance: float,
    *,
    standardize: bool = True,
    along: Output | None = None,
) -> Output:
    """Reduce the codes to their share of the output, smooth them, and bring them to one length."""

    def standard(name: str, rows: Output) -> Output:
        return recipe.add(name, steps.Standardise(), rows, consume=True) if standardize else rows

    rows = standard("standard_codes", codes)
    if rows.value.shape[1] > layout.code_width:
        rows = recipe.add("reduce", steps.Reduce(width=layout.code_width), rows, consume=True)
    rows = standard("smoothed", smooth(recipe, rows, settings, relevance, along))
    if settings.sharpening:
        rows = recipe.add("sharpen", steps.Sharpen(noise=settings.sharpening), rows, consume=True)
        rows = standard("sharpened", rows)
    if settings.denoising:
        rows = recipe.add("denoise", steps.Denoise(weight=settings.denoising), rows, consume=True)
    if standardize:
        length = steps.OutputLength(width=layout.code_width, keeps_sizes=layout.codes_keep_sizes)
        rows = recipe.add("output", length, rows, consume=True)
    return rows
