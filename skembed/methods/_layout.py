"""Share the width of the output between a method's codes and the blocks beside them."""

from dataclasses import dataclass, field
from typing import Any

from skembed import steps
from skembed.base import GRAPH, LINKS, Recipe
from skembed.methods._inputs import FEW_ROUNDS, Inputs, directions, proximity
from skembed.methods._profile import Block, bends, roles, values

# Each block's length against the codes', from words to a table. On words, longer blocks would
# decide the cosines and the clusters, and add nothing to a classifier.
_ROLES, _VALUES, _BENDS, _PLACE = (0.14, 0.4), (0.1, 0.7), (0.1, 0.35), (0.2, 0.5)
_LEAST_WIDTH = 8
_LEAST_LAYER_WIDTH = 4


@dataclass
class Layout:
    """The width that is left for the codes, and the other blocks by name."""

    code_width: int
    #: What each block is multiplied by, against codes of length 1.
    gains: dict[str, float] = field(default_factory=dict)
    #: The mean squared length of all blocks together, the codes included.
    square: float = 1.0
    #: The blocks that need the most room while they are made.
    places: list[str] = field(default_factory=list)

    def add(self, block: Block, length: float, *, is_unit: bool = False) -> None:
        """Give a block this typical length. Either its rows or its columns have unit size."""
        self.gains[block.rows] = length / (1 if is_unit else block.width**0.5)
        self.square += length**2
        self.code_width -= block.width


def lay_out(
    recipe: Recipe, method: Any, inputs: Inputs, *, most: int | None = None, has_place: bool = False
) -> Layout:
    """Add the profile and the place. The codes need ``most`` columns, and may hold the place."""
    with recipe.deferred():  # until the codes have let go of their wide tables
        return _lay_out(recipe, method, inputs, most, has_place)


def _lay_out(
    recipe: Recipe, method: Any, inputs: Inputs, most: int | None, has_place: bool
) -> Layout:
    total, is_bare = method.n_components, not inputs.n_columns
    layout, profile, table_share = Layout(total), [], 0.0
    if total < _LEAST_WIDTH:
        return layout

    if method.profile_weight:
        block, n_hops = roles(recipe, total)
        profile.append(block)
        if not is_bare:
            block, table_share = values(recipe, inputs, total, n_hops)
            profile.append(block)
            # Smoothing cancels what unlike neighbours tell, so their means must then be heard.
            unlike = recipe.fit("opposition", steps.Opposition(), using=(inputs.rows, LINKS)).value_
            layout.add(block, method.profile_weight * _between(_VALUES, table_share, unlike))
        layout.add(profile[0], method.profile_weight * _between(_ROLES, table_share, is_bare))

    is_table, has_place = table_share >= 0.5, has_place or is_bare
    if method.structure_weight:
        length = method.structure_weight
        if has_place or length == "auto":
            length = _between(_PLACE, table_share, 1 - inputs.relevance, is_bare)
        spare = max(layout.code_width - min(inputs.width, total // 4), layout.code_width // 3)
        width = min(3 * total // 8 if is_table else total // 3, spare)
        for block in _places(recipe, width, with_combined=not has_place):
            layout.add(block, length * (block.width / width) ** 0.5, is_unit=True)
            layout.places.append(block.rows)

    needed = most or total
    if is_table:
        needed = min(needed, total // 2 if has_place else total // 4)
    if is_bare:
        needed = min(needed, layout.code_width - total // 16)
    if profile and needed < layout.code_width:
        block = bends(recipe, method, profile, layout.code_width - needed)
        layout.add(block, method.profile_weight * _between(_BENDS, table_share, 0.3 * is_bare))
    return layout


def _places(recipe: Recipe, width: int, *, with_combined: bool) -> list[Block]:
    """Add a sketch of each of the largest layers, and one of all edges."""
    sizes = [layer.nnz for layer in recipe.graph.context.layers.values()]
    largest = sorted(range(len(sizes)), key=lambda number: -sizes[number]) if len(sizes) > 1 else []
    room = width // 2 if with_combined else width
    apart = sorted(largest[: room // _LEAST_LAYER_WIDTH])

    def place(name: str, rank: int, links: str) -> Block:
        basis = directions(recipe, name, rank, FEW_ROUNDS, links, optional=True)
        return Block(proximity(recipe, name, basis, 1, links), rank)

    blocks = []
    for number in apart:
        links = recipe.add(f"layer{number}", steps.Layer(number=number), GRAPH)
        blocks.append(place(f"place{number}", room // len(apart), links))
    if with_combined and width:
        blocks.append(place("place", width - sum(block.width for block in blocks), LINKS))
    return blocks


def _between(lengths: tuple[float, float], *shares: float) -> float:
    """Return the length that is as far from the first toward the second as the largest share."""
    return lengths[0] + max(shares) * (lengths[1] - lengths[0])
