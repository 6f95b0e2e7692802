"""The last stage of a recipe: compute the features that a `Layout` plans, and join all blocks."""

import math
from typing import NamedTuple

from skembed._engine import steps
from skembed._engine.recipe import Output, Recipe
from skembed.methods._inputs import FEW_ROUNDS, structural_basis, structural_embedding
from skembed.methods._layout import LAYER_MEANS_SHARE, MEANS_WEIGHT, Layout, Structural, WithMeans


class Block(NamedTuple):
    """Some columns of the output."""

    rows: Output
    #: The length that a typical row is to have, against 1 for the codes.
    length: float
    #: Whether the rows have length 1 so far. Otherwise each column has a spread of 1.
    has_unit_rows: bool = False


def side_features(recipe: Recipe, layout: Layout, *, random_layer: bool) -> list[Block]:
    """Return the blocks. Nonlinear features come from a ``random_layer``, or else from planes."""
    # These come first, as they need the most memory while they are made.
    structure = [_structural(recipe, plan) for plan in layout.structure]
    if layout.channels is None or layout.degrees is None:
        return structure
    walks = recipe.add("walks", steps.WalkMatrices(), layout.channels)
    blocks = [_degrees(recipe, layout.degrees, walks)]
    if layout.attributes is not None:
        blocks.insert(0, _attributes(recipe, layout.attributes, walks))
    if not layout.nonlinear_width:
        return blocks + structure
    tables, width = [block.rows for block in blocks], layout.nonlinear_width
    if random_layer:
        rows = _random_layer(recipe, tables, width, walks)
    else:
        rows = recipe.add("nonlinear", steps.RandomPlanes(width=width), *tables)
    return [*blocks, *structure, Block(rows, layout.nonlinear_length)]


def join(recipe: Recipe, codes: Output, blocks: list[Block]) -> Output:
    """Put the blocks beside finished codes, so that a typical row stays as long as those were."""
    if not blocks:
        return codes
    total = math.hypot(1, *(block.length for block in blocks))
    weights = [1 / total]
    for rows, length, has_unit_rows in blocks:
        length_now = 1 if has_unit_rows else math.sqrt(rows.value.shape[1])
        weights.append(steps.OUTPUT_LENGTH * length / length_now / total)
    tables = (block.rows for block in blocks)
    return recipe.add("blocks", steps.Join(weights=tuple(weights)), codes, *tables, consume=True)


def _structural(recipe: Recipe, plan: Structural) -> Block:
    name, links = "structural", None
    if plan.layer is not None:
        name = f"structural{plan.layer}"
        links = recipe.add(f"layer{plan.layer}", steps.Layer(number=plan.layer), recipe.graph)
    basis = structural_basis(recipe, name, plan.width, FEW_ROUNDS, links, optional=True)
    rows = structural_embedding(recipe, name, basis, links, consume=True)
    return Block(rows, plan.length, has_unit_rows=True)


def _degrees(recipe: Recipe, plan: WithMeans, walks: Output) -> Block:
    step = steps.NeighbourMeans(widths=plan.mean_widths, by_channel=True)
    means = _standard_means(recipe, "degree_means", step, walks, plan.own)
    return Block(
        recipe.add("degree_features", steps.Join(weights=(1, 1)), plan.own, means), plan.length
    )


def _attributes(recipe: Recipe, plan: WithMeans, walks: Output) -> Block:
    own, widths = plan.own, plan.mean_widths
    if not any(widths):
        return Block(own, plan.length)
    if not plan.is_ordered and min(min(hops) for hops in widths if hops) < own.value.shape[1]:
        own = recipe.add("axes", steps.Reduce(width=widths[0][0]), own)
    means = _standard_means(
        recipe, "attribute_means", steps.NeighbourMeans(widths=widths), walks, own
    )
    both = steps.Join(weights=(1, MEANS_WEIGHT))
    return Block(recipe.add("attribute_features", both, plan.own, means, consume=True), plan.length)


def _random_layer(recipe: Recipe, tables: list[Output], width: int, walks: Output) -> Output:
    """Return the features of a random layer, followed by the neighbours' means of the first."""
    n_channels = len(walks.value)
    n_means = int(LAYER_MEANS_SHARE * width) // n_channels
    rows = recipe.add(
        "random_layer", steps.RandomLayer(width=width - n_means * n_channels), *tables
    )
    if not n_means:
        return rows
    step = steps.NeighbourMeans(widths=((n_means,),) * n_channels)
    means = _standard_means(recipe, "layer_means", step, walks, rows)
    return recipe.add("nonlinear", steps.Join(weights=(1, 1)), rows, means, consume=True)


def _standard_means(
    recipe: Recipe, name: str, step: steps.NeighbourMeans, walks: Output, rows: Output
) -> Output:
    means = recipe.add(name, step, walks, rows)
    return recipe.add(f"standard_{name}", steps.StandardiseColumns(), means, consume=True)
