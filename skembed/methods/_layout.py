"""Share the output between a method's codes and the side features that stand beside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from skembed._engine import steps
from skembed._engine.parameters import parameter, with_parameters
from skembed._engine.recipe import Output, Recipe
from skembed._results import numbered
from skembed._utils.rules import AUTO, WEIGHT, real
from skembed.graph import Context, column_names
from skembed.methods._inputs import Inputs


@with_parameters
class SideSettings:
    """The parameters of `plan_layout`."""

    structure_weight: float | str = parameter(
        "auto",
        WEIGHT | AUTO,
        "Length of the structural embedding, which tells where in the graph a node lies, "
        "against 1 for the codes. 0 is off.",
        main=True,
    )
    profile_weight: float = parameter(
        1.0,
        real(0, 100),
        "Factor on the features that stand beside the codes in columns of their own: a node's "
        "attributes, its degrees, its neighbours' means of both, and nonlinear features of "
        "those. 0 is off.",
    )


class BlockRule(NamedTuple):
    """The size of one block of the output: on words or other counts, and on a table."""

    #: The largest share of ``n_components``.
    shares: tuple[Fraction, Fraction]
    #: The length of a typical row, against 1 for the codes.
    lengths: tuple[float, float]

    def width(self, n_components: int, is_table: bool) -> int:
        return int(self.shares[is_table] * n_components)

    def length(self, *reasons: float) -> float:
        """Go from the first length toward the second, as far as the strongest reason, up to 1."""
        return self.lengths[0] + max(reasons) * (self.lengths[1] - self.lengths[0])


# Words are told apart by their directions, which the codes hold. There the other blocks are short,
# or they would decide the cosines and the clusters. In a table each column's size counts.
#
# The codes of a table need little room, as its columns stand beside them.
CODES = BlockRule((Fraction(1), Fraction(1, 4)), (1.0, 1.0))
# For each layer and direction, the degree and its means take about four columns.
DEGREES = BlockRule((Fraction(1, 6), Fraction(1, 6)), (0.14, 0.4))
# A table's own columns, or else the leading directions of its sketch.
OWN_ATTRIBUTES = BlockRule((Fraction(1, 24), Fraction(3, 8)), (0.1, 0.7))
# On a table the own columns count toward this share.
NEIGHBOUR_MEANS = BlockRule((Fraction(1, 8), Fraction(7, 16)), OWN_ATTRIBUTES.lengths)
# A mean against an own column. There are more means, and fewer of them matter.
MEANS_WEIGHT = 0.75
# It is longer where edges are unrelated to the attributes, and so tell something else.
STRUCTURE = BlockRule((Fraction(1, 3), Fraction(3, 8)), (0.3, 0.5))
# These take the room that the codes do not need. Without attributes they get at least this share.
NONLINEAR = BlockRule((Fraction(1, 16), Fraction(1, 16)), (0.1, 0.35))
# Of that block, for the neighbours' means of a random layer, which act as a second layer.
LAYER_MEANS_SHARE = 0.3

_LEAST_COMPONENTS, _LEAST_LAYER_WIDTH = 8, 4
_MOST_HOPS = 3


class WithMeans(NamedTuple):
    """A node's own columns, and how many of them are averaged over its neighbours."""

    #: The start of its steps' names.
    key: str
    own: Output
    column_names: list[str]
    #: By channel, which is a layer or one of its directions, and then by hop.
    mean_widths: tuple[tuple[int, ...], ...]
    length: float
    #: Whether the leading columns already hold most, so that fewer can stand for all.
    is_ordered: bool = True

    @property
    def width(self) -> int:
        return self.own.value.shape[1] + sum(map(sum, self.mean_widths))


class Structural(NamedTuple):
    """A structural embedding of one layer or, with None, of all edges."""

    layer: int | None
    width: int
    length: float


@dataclass
class Layout:
    """The width of the codes, and the side features that are to stand beside them."""

    code_width: int
    #: Whether the sizes of the attributes must show in the codes, for lack of own columns.
    codes_keep_sizes: bool
    channels: Output[steps.Channels] | None = None
    degrees: WithMeans | None = None
    attributes: Sequence[WithMeans] = ()
    structure: Sequence[Structural] = ()
    nonlinear_width: int = 0
    nonlinear_length: float = 0.0


def plan_layout(
    recipe: Recipe,
    inputs: Inputs,
    settings: SideSettings,
    n_components: int,
    *,
    most_codes: int | None = None,
    codes_hold_structure: bool = False,
) -> Layout:
    """Give each block its width and length. Only the nodes' own columns are computed here."""
    layout = Layout(n_components, codes_keep_sizes=inputs.has_attributes)
    if n_components < _LEAST_COMPONENTS:
        return layout
    is_bare, weight = not inputs.has_attributes, settings.profile_weight
    table_share = 0.0  # how much of a typical row its own columns make up

    if weight:
        most_channels = max(DEGREES.width(n_components, True) // (1 + _MOST_HOPS), 1)
        layout.channels = recipe.add(
            "channels", steps.Channels(most=most_channels), recipe.graph, recipe.links
        )
        ways = layout.channels.step.chosen_[:, 1]
        n_hops = [min(_MOST_HOPS if way == steps.BOTH else 1, n_components // 8) for way in ways]
        if inputs.has_attributes:
            layout.attributes, table_share = _own_attributes(
                recipe, inputs, n_components, n_hops, weight
            )
            layout.code_width -= sum(block.width for block in layout.attributes)
            layout.codes_keep_sizes = False
        counted = recipe.add("log_degrees", steps.Degrees(), recipe.graph, layout.channels)
        names = counted.step.names(layout.channels.step.names(recipe.context))
        degrees = recipe.add("degrees", steps.StandardiseColumns(), counted)
        length = weight * DEGREES.length(table_share, is_bare)
        widths = tuple((1,) * count for count in n_hops)
        layout.degrees = WithMeans("degree", degrees, names, widths, length)
        layout.code_width -= layout.degrees.width

    is_table, has_structure = table_share >= 0.5, codes_hold_structure or is_bare
    if settings.structure_weight:
        length = STRUCTURE.length(table_share, 1 - inputs.relevance, is_bare)
        if not (has_structure or isinstance(settings.structure_weight, str)):
            length = settings.structure_weight
        least_codes = min(inputs.width, CODES.width(n_components, is_table=True))
        room = max(layout.code_width - least_codes, layout.code_width // 3)
        width = min(STRUCTURE.width(n_components, is_table), room)
        layout.structure = _by_layer(
            recipe.context, width, length, with_all_edges=not has_structure
        )
        layout.code_width -= sum(part.width for part in layout.structure)

    n_views = 2 if codes_hold_structure else 1
    needed = min(most_codes or n_components, CODES.width(n_views * n_components, is_table))
    if is_bare:
        needed = min(needed, layout.code_width - NONLINEAR.width(n_components, is_table))
    if weight and needed < layout.code_width:
        layout.code_width, layout.nonlinear_width = needed, layout.code_width - needed
        layout.nonlinear_length = weight * NONLINEAR.length(table_share, 0.3 * is_bare)
    return layout


def _own_attributes(
    recipe: Recipe, inputs: Inputs, n_components: int, n_hops: list[int], weight: float
) -> tuple[list[WithMeans], float]:
    """Return the blocks of the attributes, and how far, from 0 to 1, they are a table."""
    assert inputs.sketch is not None
    most = OWN_ATTRIBUTES.width(n_components, is_table=True)
    chosen = recipe.add(
        "own_attributes", steps.OwnAttributes(most=most), inputs.scaled, using=[recipe.graph]
    )
    columns, table_share = inputs.scaled.step.columns, chosen.step.share_
    n_chosen, n_leading = len(chosen.step.chosen_), 0
    if n_chosen < len(columns):  # the others are there as leading directions
        n_leading = min(max(OWN_ATTRIBUTES.width(n_components, is_table=False), 1), inputs.width)
    n_own, is_table = n_chosen + n_leading, table_share >= 0.5
    room = NEIGHBOUR_MEANS.width(n_components, is_table) - n_own * is_table
    # Smoothing cancels what unlike neighbours tell, so their means must then be heard.
    heterophily = recipe.measure("heterophily", steps.Heterophily(), inputs.sketch, recipe.links)

    blocks = []
    if n_chosen:
        name_at = column_names(recipe.graph.value.groups)
        names = [name_at[position] for position in columns[chosen.step.chosen_]]
        widths = hop_widths(n_hops, n_chosen, room * n_chosen // n_own)
        length = weight * OWN_ATTRIBUTES.length(table_share**0.5)
        blocks.append(WithMeans("attribute", chosen, names, widths, length, is_ordered=False))
    if n_leading:
        leading = recipe.add("leading", steps.StandardiseColumns(width=n_leading), inputs.sketch)
        widths = hop_widths(n_hops, n_leading, room * n_leading // n_own)
        length = weight * OWN_ATTRIBUTES.length(heterophily.value_)
        names = numbered("component", n_leading)
        blocks.append(WithMeans("component", leading, names, widths, length))
    return blocks, table_share


def hop_widths(n_hops: list[int], n_columns: int, room: int) -> tuple[tuple[int, ...], ...]:
    """Share the room among channels and hops. Nearer hops come first, but leave some for others."""
    widths: list[list[int]] = [[] for _ in n_hops]
    for hop in range(max(n_hops)):
        channels = [number for number, count in enumerate(n_hops) if hop < count]
        even = room // sum(max(count - hop, 0) for count in n_hops)
        width = min(n_columns, max(even, 2 * room // (3 * len(channels))))
        n_columns, room = width, room - width * len(channels)
        for number in channels if width > 0 else ():
            widths[number].append(width)
    return tuple(map(tuple, widths))


def _by_layer(
    context: Context, width: int, length: float, *, with_all_edges: bool
) -> list[Structural]:
    """Share a width and a length among the largest layers, and all edges together."""
    sizes = [layer.nnz for layer in context.layers.values()]
    largest = sorted(range(len(sizes)), key=lambda number: -sizes[number]) if len(sizes) > 1 else []
    room = width // 2 if with_all_edges else width
    apart = sorted(largest[: room // _LEAST_LAYER_WIDTH])
    widths: dict[int | None, int] = {number: room // len(apart) for number in apart}
    if with_all_edges and width:
        widths[None] = width - sum(widths.values())
    return [Structural(layer, n, length * (n / width) ** 0.5) for layer, n in widths.items()]
