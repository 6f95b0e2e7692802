"""The parts of a recipe that lead from a graph to the rows that a method encodes."""

from typing import Any, NamedTuple

from skembed import steps
from skembed.base import GRAPH, LINKS, Recipe

#: Rounds for the directions of the structure: beside attributes, and as all there is to know.
FEW_ROUNDS, MANY_ROUNDS = 4, 12


class Inputs(NamedTuple):
    """What a fit has found out about the attributes."""

    #: The name of their sketch or, if no column varies, of the structure's.
    rows: str
    width: int
    n_columns: int
    #: From 0 to 1, how far neighbours may stand in for a node.
    relevance: float
    #: The name of their whole rows, if those are encoded. Then only a profile has ``rows``.
    whole: str | None = None


def directions(
    recipe: Recipe, name: str, rank: int, n_rounds: int, links: str = LINKS, optional: bool = False
) -> str:
    step = steps.Directions(rank=rank, n_rounds=n_rounds, optional=optional)
    return recipe.add(f"{name}_directions", step, GRAPH, using=(links,))


def proximity(recipe: Recipe, name: str, basis: str, order: int, links: str = LINKS) -> str:
    """Project the rows of ``T + ... + T^order`` on the graph's smoothest directions."""
    walk = recipe.add(f"{name}_walk", steps.WalkMatrix(), links)
    rows = recipe.add(f"{name}_proximity", steps.HopMean(n_hops=order), basis, walk)
    rows = recipe.add(f"{name}_unit", steps.UnitRows(), rows)
    return recipe.keep(recipe.add(name, steps.Standardise(), rows))


def attributes(recipe: Recipe, method: Any, bare_rank: int | None = None) -> Inputs:
    """Return the attributes or, if none varies, the structure: as a sketch, or as whole rows."""
    scaling, scale = getattr(method, "scaling", "auto"), steps.Scale(focus=method.column_focus)
    if scaling != "auto":
        scale = steps.Unscaled(by_sum=scaling == "sum")
    n_columns = len(recipe.fit("scaled", scale, GRAPH, using=(LINKS,)).columns)
    if getattr(method, "sketch", True):
        return _sketch(recipe, method, n_columns, bare_rank)
    if n_columns:
        whole = recipe.add("whole_attributes", steps.WholeAttributes(), "scaled")
    else:
        whole = whole_links(recipe, "whole_attributes", order=1, as_adjacency=True)
    inputs = Inputs("", n_columns or recipe.graph.context.n_nodes, n_columns, 1.0)
    if n_columns and method.profile_weight:
        inputs = _sketch(recipe, method, n_columns, bare_rank)
    return inputs._replace(relevance=1.0, whole=whole)


def whole_links(recipe: Recipe, name: str, order: int, *, as_adjacency: bool = False) -> str:
    n_nodes = recipe.graph.context.n_nodes
    step = steps.WholeLinks(order=order, as_adjacency=as_adjacency, n_columns=n_nodes)
    return recipe.add(name, step, GRAPH, LINKS)


def _sketch(recipe: Recipe, method: Any, n_columns: int, bare_rank: int | None) -> Inputs:
    if not n_columns:
        rank = bare_rank or max(method.rank // 2, 1)
        basis = directions(recipe, "structure", rank, MANY_ROUNDS)
        return Inputs(proximity(recipe, "attributes", basis, order=1), rank, 0, 1.0)
    width = recipe.fit("sketch", steps.Sketch(rank=method.rank), "scaled").basis_.shape[1]
    rows = recipe.add("standard_sketch", steps.Standardise(), "sketch")
    relevance = recipe.fit("relevance", steps.Relevance(), using=(rows, LINKS)).value_
    rows = recipe.add("edge_focus", steps.EdgeFocus(power=method.edge_focus), rows, using=(LINKS,))
    rows = recipe.keep(recipe.add("attributes", steps.Standardise(), rows))
    return Inputs(rows, width, n_columns, relevance)


def two_views(
    recipe: Recipe, method: Any, inputs: Inputs, *, as_adjacency: bool = False
) -> tuple[str, str]:
    """Return both views. Of sketches, one that a node lacks is predicted from the other."""
    if inputs.whole:
        return whole_links(
            recipe, "structure", method.order, as_adjacency=as_adjacency
        ), inputs.whole
    if inputs.n_columns:
        directions(recipe, "structure", max(method.rank // 2, 1), FEW_ROUNDS)
    place = proximity(recipe, "structure", "structure_directions", method.order)
    if inputs.relevance < 1 and method.smoothing:
        # The output is smoothed less, for the attributes' sake; the structure gets it here.
        step = recipe.add("unrelated_step", steps.DiffusionMatrix(), LINKS)
        smooth = steps.Smooth(n_hops=method.smoothing, strength=1 - inputs.relevance)
        place = recipe.add("unrelated", smooth, place, step)
        place = recipe.add("standard_unrelated", steps.Standardise(), place)
    place = recipe.add("structure_view", steps.FillEmpty(), place, inputs.rows)
    return place, recipe.add("attribute_view", steps.FillEmpty(), inputs.rows, place)
