"""The part of a recipe that keeps own values, degrees and surroundings apart, in their sizes."""

from typing import Any, NamedTuple

from skembed import steps
from skembed.base import GRAPH, LINKS, Recipe
from skembed.methods._inputs import Inputs
from skembed.methods._masking import N_EPOCHS, MaskedBends

_HOPS = 3
# There are more means than own values, and fewer of them matter.
_MEANS_WEIGHT = 0.75
# Of the learned bends' width. Their means act as a second layer over the graph.
_BEND_MEANS_SHARE = 0.3


class Block(NamedTuple):
    """The name of some standardised columns, and their number."""

    rows: str
    width: int
    #: In the profile, how far from the node each column looks.
    hops: tuple[int, ...] = ()


def roles(recipe: Recipe, n_components: int) -> tuple[Block, list[int]]:
    """Return each channel's degree and its means nearby, and the hops of each channel."""
    channels = steps.Channels(most=max(n_components // 24, 1))
    ways = recipe.fit("channels", channels, GRAPH, LINKS).chosen_[:, 1]
    is_weighted = recipe.fit("log_degrees", steps.Degrees(), GRAPH, "channels").is_weighted_
    degrees = recipe.add("degrees", steps.StandardiseColumns(), "log_degrees")
    n_hops = [min(_HOPS if way == steps.BOTH else 1, n_components // 8) for way in ways]
    means = steps.Surroundings(widths=tuple((1,) * count for count in n_hops), by_channel=True)
    walks = recipe.add("walks", steps.WalkMatrices(), "channels")
    rows = recipe.add("degree_means", means, walks, degrees)
    rows = recipe.add("standard_degree_means", steps.StandardiseColumns(), rows)
    rows = recipe.keep(recipe.add("roles", steps.Join(weights=(1, 1)), degrees, rows))
    return _block(rows, len(ways) + int(is_weighted.sum()), means.widths), n_hops


def values(
    recipe: Recipe, inputs: Inputs, n_components: int, n_hops: list[int]
) -> tuple[Block, float]:
    """Return own values and their means nearby, and how far, from 0 to 1, they are a table."""
    own = recipe.fit("own_values", steps.OwnValues(most=3 * n_components // 8), "scaled")
    rows, width = "own_values", len(own.chosen_)
    if width < inputs.n_columns:  # the other columns are there as their leading directions
        n_leading = min(max(n_components // 24, 1), inputs.width)
        leading = recipe.add("leading", steps.StandardiseColumns(width=n_leading), inputs.rows)
        rows = recipe.add("own", steps.Join(weights=(1, 1)), rows, leading) if width else leading
        width += n_leading
    room = 7 * n_components // 16 - width if own.share_ >= 0.5 else n_components // 8
    widths = hop_widths(n_hops, width, room)
    if not any(widths):
        return _block(rows, width, widths), own.share_
    ordered = rows
    if len(own.chosen_) and any(count < width for hops in widths for count in hops):
        ordered = recipe.add("axes", steps.Reduce(width=widths[0][0]), rows)
    means = recipe.add("value_means", steps.Surroundings(widths=widths), "walks", ordered)
    means = recipe.add("standard_value_means", steps.StandardiseColumns(), means)
    rows = recipe.keep(recipe.add("values", steps.Join(weights=(1, _MEANS_WEIGHT)), rows, means))
    return _block(rows, width, widths), own.share_


def bends(recipe: Recipe, method: Any, profile: list[Block], width: int) -> Block:
    """Return curves over the profile: learned ones and their means nearby, or else random ones."""
    join = steps.Join(weights=(1,) * len(profile))
    rows = recipe.add("profile", join, *(block.rows for block in profile))
    if not getattr(method, "masking", 0):
        return Block(recipe.add("bends", steps.Bends(width=width), rows), width)
    n_channels = len(recipe.steps["channels"].arrays["chosen_"])
    n_means = int(_BEND_MEANS_SHARE * width) // n_channels
    learn = MaskedBends(
        width=width - n_means * n_channels,
        hops=sum((block.hops for block in profile), ()),
        masking=method.masking,
        n_epochs=N_EPOCHS if method.max_epochs else 0,
    )
    rows = recipe.add("masked_bends", learn, rows)
    if n_means:
        nearby = steps.Surroundings(widths=((n_means,),) * n_channels)
        means = recipe.add("bend_means", nearby, "walks", rows)
        means = recipe.add("standard_bend_means", steps.StandardiseColumns(), means)
        rows = recipe.add("bends", steps.Join(weights=(1, 1)), rows, means)
    return Block(rows, width)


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


def _block(rows: str, n_own: int, widths: tuple[tuple[int, ...], ...]) -> Block:
    """Describe a node's own columns, followed by their means by channel and hop."""
    means = [hop for hops in widths for hop, width in enumerate(hops, 1) for _ in range(width)]
    return Block(rows, n_own + len(means), (0,) * n_own + tuple(means))
