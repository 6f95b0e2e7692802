"""The first stage of a recipe: from a graph to the rows that a method encodes."""

from typing import NamedTuple

from skembed._engine import steps
from skembed._engine.parameters import parameter, with_parameters
from skembed._engine.recipe import Output, Recipe
from skembed._utils.rules import WIDTH, real

# Rounds for the basis of a structural embedding. The fewer edges a node has, the slower it
# converges and the less a round costs, so rounds times mean degree stays about the same.
_FEWEST_ROUNDS, _MOST_ROUNDS, _ROUNDS_TIMES_DEGREE = 4, 12, 40
_BLIND_RANK = 64


@with_parameters
class InputSettings:
    """The parameters of `read_inputs`."""

    rank: int = parameter(
        256,
        WIDTH,
        "Width of the sketch to which the attributes or, without any, the structure is reduced.",
    )
    column_focus: float = parameter(
        0.25,
        real(0, 2),
        "How strongly to stress the words or categories that mark a region of the graph. 0 is off.",
    )
    edge_focus: float = parameter(
        0.25,
        real(0, 2),
        "How strongly to stress the attribute directions that neighbours share. 0 is off.",
    )
    # Only the methods that train a network have these two as parameters.
    scaling = "auto"
    sketch = True


class Inputs(NamedTuple):
    """The attributes in the forms that later stages read."""

    scaled: Output[steps.Scale]
    #: What the method encodes: a sketch, or whole rows.
    rows: Output
    #: A few dense columns that stand in for the attributes or, if none varies, for the
    #: structure. Beside whole rows there is one only if it was asked for.
    sketch: Output | None
    #: The step that the sketch is projected by, whose array ``basis_`` has its directions.
    basis: Output | None
    #: From 0 to 1, how far neighbours may stand in for a node.
    relevance: float = 1.0

    @property
    def has_attributes(self) -> bool:
        return len(self.scaled.step.columns) > 0

    @property
    def are_whole(self) -> bool:
        return self.rows is not self.sketch

    @property
    def width(self) -> int:
        return (self.sketch or self.rows).value.shape[1]


def read_inputs(
    recipe: Recipe,
    settings: InputSettings,
    *,
    needs_sketch: bool = False,
    bare_rank: int | None = None,
) -> Inputs:
    """Scale the attributes and sketch them. If none varies, the structure takes their place."""
    scale = steps.Scale(focus=settings.column_focus)
    if settings.scaling == "none":
        scale = steps.Unscaled()
    elif settings.scaling != "auto":
        by_sum, is_signed = settings.scaling == "sum", settings.scaling != "unit"
        scale = steps.IntoRange(by_sum=by_sum, is_signed=is_signed)
    scaled = recipe.add("scaled", scale, recipe.graph, using=[recipe.links])
    has_attributes = len(scaled.step.columns) > 0

    if not has_attributes and settings.sketch:
        rank = bare_rank or max(settings.rank // 2, 1)
        basis = structural_basis(recipe, "structure", rank, least_rounds=_MOST_ROUNDS)
        sketch = structural_embedding(recipe, "attributes", basis)
        return Inputs(scaled, sketch, sketch, basis)
    if not has_attributes:
        links = whole_links(recipe, "whole_attributes", settings, 1, as_adjacency=True)
        return Inputs(scaled, links, None, None)
    if settings.sketch:
        return _sketched(recipe, settings, scaled)
    whole = recipe.add("whole_attributes", steps.WholeAttributes(), scaled)
    if needs_sketch:
        return _sketched(recipe, settings, scaled)._replace(rows=whole, relevance=1.0)
    return Inputs(scaled, whole, None, None)


def _sketched(recipe: Recipe, settings: InputSettings, scaled: Output[steps.Scale]) -> Inputs:
    def sketch(name: str, rank: int, share: float) -> tuple[Output, Output]:
        step = steps.Sketch(rank=rank, neighbours_share=share)
        basis = recipe.add(name, step, scaled, using=[recipe.links])
        return basis, recipe.add(f"standard_{name}", steps.Standardise(), basis, consume=True)

    is_reduced = len(scaled.step.columns) > settings.rank
    if is_reduced:  # directions that were fitted to the edges would make any edges look relevant
        basis, rows = sketch("blind_sketch", _BLIND_RANK, 0)
    else:
        basis, rows = sketch("sketch", settings.rank, 0)
    relevance = recipe.measure("relevance", steps.Relevance(), rows, recipe.links).value_
    if is_reduced:
        # A mean with unlike neighbours would cancel just what they tell.
        unlike = recipe.measure("blind_heterophily", steps.Heterophily(), rows, recipe.links).value_
        del rows.value
        basis, rows = sketch("sketch", settings.rank, relevance * max(0.5 - unlike, 0))
    focus = steps.EdgeFocus(power=settings.edge_focus, relevance=relevance)
    rows = recipe.add("edge_focus", focus, rows, using=[recipe.links], consume=True)
    rows = recipe.add("attributes", steps.Standardise(), rows, consume=True)
    return Inputs(scaled, rows, rows, basis, relevance)


def structural_basis(
    recipe: Recipe,
    name: str,
    rank: int,
    links: Output | None = None,
    *,
    least_rounds: int = _FEWEST_ROUNDS,
    optional: bool = False,
) -> Output[steps.StructuralBasis]:
    """Add the directions that change least along some links, by default all."""
    links = links or recipe.links
    degree = max(links.value.nnz / recipe.context.n_nodes, 1)
    n_rounds = min(max(round(_ROUNDS_TIMES_DEGREE / degree), least_rounds), _MOST_ROUNDS)
    step = steps.StructuralBasis(rank=rank, n_rounds=n_rounds, optional=optional)
    return recipe.add(f"{name}_basis", step, recipe.graph, using=[links])


def structural_embedding(
    recipe: Recipe,
    name: str,
    basis: Output,
    links: Output | None = None,
    *,
    order: int = 1,
    consume: bool = False,
) -> Output:
    """Project the rows of ``T + ... + T^order`` on a basis. ``T`` is a random walk's step."""
    walk = recipe.add(f"{name}_walk", steps.WalkMatrix(), links or recipe.links)
    rows: Output = recipe.add(
        f"{name}_proximity", steps.HopMean(n_hops=order), basis, walk, consume=consume
    )
    rows = recipe.add(f"{name}_unit", steps.UnitRows(), rows, consume=True)
    return recipe.add(name, steps.Standardise(), rows, consume=True)


def whole_links(
    recipe: Recipe, name: str, settings: InputSettings, order: int, *, as_adjacency: bool = False
) -> Output:
    step = steps.WholeLinks(
        order=order,
        as_adjacency=as_adjacency,
        is_binary=as_adjacency and settings.scaling not in ("auto", "none"),
        n_columns=recipe.context.n_nodes,
    )
    return recipe.add(name, step, recipe.graph, recipe.links)
