"""Hide some of a graph's edges, and draw the pairs that teach a model to find them again."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skembed.graph import Context, edge_matrix
from skembed.link_prediction._network import Network
from skembed.link_prediction._pairs import entries, masked

HIDDEN_SHARE = 0.12
N_CANDIDATES = 80


class Examples(NamedTuple):
    pairs: np.ndarray
    is_edge: np.ndarray
    #: The log-odds of an edge that come only from how the pairs were drawn.
    offsets: np.ndarray


def hide_edges(network: Network, rng: np.random.Generator) -> tuple[Context, np.ndarray]:
    """Return the graph without its latest edges, or else random ones, and those edges."""
    context, events = network.context, network.context.events
    if events is not None and events.times is not None and len(events.times):
        cut = np.sort(events.times)[int((1 - HIDDEN_SHARE) * len(events.times))]
        if cut > events.times.min():
            return context.before(cut), network.distinct(events.ends[events.times >= cut])
    # In a directed graph the reverse edge stays, as it would for an edge that is yet to come.
    edges = np.column_stack(
        (network.arrows if network.is_directed else sp.triu(network.links)).nonzero()
    )
    hidden = edges[rng.permutation(len(edges))[: max(round(HIDDEN_SHARE * len(edges)), 1)]]
    return context.derive(**masked(context, hidden, directed=network.is_directed)), hidden


def draw_examples(
    whole: Network,
    seen: Network,
    hidden: np.ndarray,
    size: int,
    n_hard: int,
    rng: np.random.Generator,
) -> Examples:
    """Return up to ``size`` hidden edges, twice as many random non-edges, and hard ones.

    The hard ones are among the candidates of some sources. Hidden edges are drawn more often
    there too, and the offsets undo both. So one model suits a random pair and a close one.
    """
    n_nodes, n_edges = whole.n_nodes, min(size, len(hidden))
    if not whole.is_directed:
        hidden = np.vstack([hidden, hidden[:, ::-1]])
    is_hidden = edge_matrix(hidden[:, 0], hidden[:, 1], n_nodes)
    active = np.flatnonzero(seen.degrees)
    sources = np.sort(rng.permutation(active)[: n_hard // (N_CANDIDATES // 4)])
    close = seen.candidates(sources, np.arange(n_nodes), N_CANDIDATES)
    is_close = edge_matrix(close[:, 0], close[:, 1], n_nodes)

    members = np.bincount(whole.kinds)
    room = (whole.joins * np.outer(members, members)).ravel()
    kinds = np.divmod(rng.choice(len(room), 2 * n_edges, p=room / room.sum()), len(members))
    by_kind, starts = np.argsort(whole.kinds, kind="stable"), np.cumsum(members) - members
    uniform = np.column_stack([by_kind[starts[k] + rng.integers(members[k])] for k in kinds])
    close_rate = min(n_hard / max(len(close), 1), 1)
    others = np.vstack([uniform, close[rng.random(len(close)) < close_rate]])
    is_taken = (entries(is_hidden, others) > 0) | (others[:, 0] == others[:, 1])
    if not whole.has_times:  # an edge comes only once
        is_taken |= entries(whole.arrows if whole.is_directed else whole.links, others) > 0

    edge_rate = n_edges / len(hidden)
    is_drawn = (rng.random(len(hidden)) < edge_rate) | (entries(is_close, hidden) > 0)
    pairs = np.vstack([hidden[is_drawn], others[~is_taken]])
    more_often = edge_rate * (1 + close_rate * room.sum() / len(uniform))
    offsets = np.log(0.5) - np.where(entries(is_close, pairs) > 0, np.log(more_often), 0)
    return Examples(pairs, np.arange(len(pairs)) < is_drawn.sum(), offsets.astype(np.float32))
