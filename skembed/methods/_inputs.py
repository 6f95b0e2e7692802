"""The parts of a recipe that lead from a graph to the rows that a method encodes."""

from typing import Any, NamedTuple

from skembed import steps
from skembed.base import GRAPH, LINKS, Recipe

_FALLBACK_ORDER = 4
_UNRELATED_STRUCTURE_WEIGHT = 0.4


class View(NamedTuple):
    """The name of some rows, and how far, from 0 to 1, neighbours may stand in for a node."""

    rows: str
    relevance: float


def structure_rank(method: Any) -> int:
    return max(method.rank // 2, 1)


def structure(recipe: Recipe, name: str, rank: int, order: int, *, optional: bool = False) -> str:
    """Project the rows of ``T + ... + T^order`` on the graph's smoothest directions."""
    directions = steps.Directions(rank=rank, optional=optional)
    rows = recipe.add(f"{name}_directions", directions, GRAPH, using=(LINKS,))
    walk = recipe.add(f"{name}_walk", steps.WalkMatrix(), LINKS)
    rows = recipe.add(f"{name}_proximity", steps.HopMean(n_hops=order), rows, walk)
    rows = recipe.add(f"{name}_unit", steps.UnitRows(), rows)
    return recipe.add(name, steps.Standardise(), rows)


def attributes(recipe: Recipe, method: Any) -> View:
    """Sketch the attributes or, if none varies, the structure."""
    scale = recipe.fit("scaled", steps.Scale(focus=method.column_focus), GRAPH, using=(LINKS,))
    if not len(scale.columns):
        return View(structure(recipe, "attributes", structure_rank(method), _FALLBACK_ORDER), 1.0)
    rows = recipe.add("sketch", steps.Sketch(rank=method.rank), "scaled")
    rows = recipe.add("standard_sketch", steps.Standardise(), rows)
    relevance = recipe.fit("relevance", steps.Relevance(), using=(rows, LINKS)).value_
    rows = recipe.add("edge_focus", steps.EdgeFocus(power=method.edge_focus), rows, using=(LINKS,))
    return View(recipe.add("attributes", steps.Standardise(), rows), relevance)


def single_view(recipe: Recipe, method: Any) -> View:
    """Return the attributes' rows, after some of the structure if the two are unrelated.

    Smoothing would then mix noise into each. Side by side, a classifier can use either.
    """
    rows, relevance = attributes(recipe, method)
    width = min(method.n_components // 4, structure_rank(method))
    if relevance < 1 and width:
        unrelated = structure(recipe, "unrelated", width, _FALLBACK_ORDER, optional=True)
        weights = (_UNRELATED_STRUCTURE_WEIGHT * (1 - relevance), 1)
        rows = recipe.add("view", steps.Join(weights=weights), unrelated, rows)
    return View(rows, relevance)


def two_views(recipe: Recipe, method: Any) -> tuple[str, str, float]:
    """Return both sketches. A node that lacks one view gets it predicted from the other."""
    place = structure(recipe, "structure", structure_rank(method), method.order)
    rows, relevance = attributes(recipe, method)
    if relevance < 1:
        # The output is smoothed less, for the attributes' sake; the structure gets it here.
        if method.smoothing:
            step = recipe.add("unrelated_step", steps.DiffusionMatrix(), LINKS)
            smooth = steps.Smooth(n_hops=method.smoothing, strength=1 - relevance)
            place = recipe.add("unrelated", smooth, place, step)
        place = recipe.add("standard_unrelated", steps.Standardise(), place)
    place = recipe.add("structure_view", steps.FillEmpty(), place, rows)
    return place, recipe.add("attribute_view", steps.FillEmpty(), rows, place), relevance


def weighed_layers(recipe: Recipe, rows: str) -> tuple[str, tuple[float, ...]]:
    """Return the layers, and each one's share of the agreement between linked nodes' rows."""
    layers = recipe.add("layers", steps.Layers(), GRAPH, LINKS)
    measured = recipe.fit("layer_weights", steps.LayerWeights(), using=(rows, layers))
    return layers, tuple(measured.weights_.tolist())
