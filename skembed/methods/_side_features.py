"""The last stage of a recipe: compute the features that a `Layout` plans, and join all blocks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from skembed._engine import steps
from skembed._engine.recipe import Output, Recipe
from skembed._results import distinct, numbered
from skembed.methods._inputs import structural_basis, structural_embedding
from skembed.methods._layout import LAYER_MEANS_SHARE, MEANS_WEIGHT, Layout, Structural, WithMeans


class Block(NamedTuple):
    """Some columns of the output."""

    rows: Output
    names: list[str]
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
    channels = layout.channels.step.names(recipe.context)
    blocks = [_attributes(recipe, plan, walks, channels) for plan in layout.attributes]
    blocks.append(_degrees(recipe, layout.degrees, walks))
    if not layout.nonlinear_width:
        return blocks + structure
    tables, width = [block.rows for block in blocks], layout.nonlinear_width
    if random_layer:
        rows = _random_layer(recipe, tables, width, walks)
    else:
        rows = recipe.add("nonlinear", steps.RandomPlanes(width=width), *tables)
    return [*blocks, *structure, Block(rows, numbered("nonlinear", width), layout.nonlinear_length)]


def join(recipe: Recipe, codes: Output, blocks: list[Block], code_name: str) -> Output:
    """Put the blocks beside finished codes, so that a typical row stays as long as those were."""
    if not blocks:
        return codes
    total = math.hypot(1, *(block.length for block in blocks))
    weights, names = [1 / total], numbered(code_name, codes.value.shape[1])
    for block in blocks:
        length_now = 1 if block.has_unit_rows else math.sqrt(len(block.names))
        weights.append(steps.OUTPUT_LENGTH * block.length / length_now / total)
        names += block.names
    tables = (block.rows for block in blocks)
    rows = recipe.add("blocks", steps.Join(weights=tuple(weights)), codes, *tables, consume=True)
    return recipe.add("names", steps.Named(names=tuple(distinct(names))), rows)


def _structural(recipe: Recipe, plan: Structural) -> Block:
    name, prefix, links = "structural", "structure", None
    if plan.layer is not None:
        name = f"structural{plan.layer}"
        prefix = f"structure_{recipe.context.schema.layer_names[plan.layer]}_"
        links = recipe.add(f"layer{plan.layer}", steps.Layer(number=plan.layer), recipe.graph)
    basis = structural_basis(recipe, name, plan.width, links, optional=True)
    rows = structural_embedding(recipe, name, basis, links, consume=True)
    return Block(rows, numbered(prefix, plan.width), plan.length, has_unit_rows=True)


def _degrees(recipe: Recipe, plan: WithMeans, walks: Output) -> Block:
    step = steps.NeighbourMeans(widths=plan.mean_widths, by_channel=True)
    means = _standard_means(recipe, "degree_means", step, walks, plan.own)
    rows = recipe.add("degree_features", steps.Join(weights=(1, 1)), plan.own, means)
    by_channel = zip(plan.column_names, plan.mean_widths, strict=False)  # without the weights
    names = [f"{name}_mean_{hop + 1}" for name, hops in by_channel for hop in range(len(hops))]
    return Block(rows, plan.column_names + names, plan.length)


def _attributes(recipe: Recipe, plan: WithMeans, walks: Output, channels: Sequence[str]) -> Block:
    averaged, names, widths = plan.own, plan.column_names, plan.mean_widths
    if not any(widths):
        return Block(plan.own, names, plan.length)
    if not plan.is_ordered and widths[0][0] < len(names):
        averaged = recipe.add("axes", steps.Reduce(width=widths[0][0]), averaged)
        names = numbered("axis", widths[0][0])
    step = steps.NeighbourMeans(widths=widths)
    means = _standard_means(recipe, f"{plan.key}_means", step, walks, averaged)
    both = steps.Join(weights=(1, MEANS_WEIGHT))
    rows = recipe.add(f"{plan.key}_features", both, plan.own, means, consume=True)
    mean_names = [
        f"{name}{channel}_mean_{hop}"
        for channel, by_hop in zip(channels, widths, strict=True)
        for hop, width in enumerate(by_hop, start=1)
        for name in names[:width]
    ]
    return Block(rows, plan.column_names + mean_names, plan.length)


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
