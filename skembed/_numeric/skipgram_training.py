"""The epoch loop of the walk methods."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from skembed._numeric.skipgram import Objective, Tables, separate_aspects, train_walks
from skembed._numeric.walks import Walker, make_noise, new_stream, random_walks
from skembed._utils.progress import TrainingBar
from skembed._utils.training import require_stable

# Walks exist only a block at a time. Blocks are short, so that Ctrl-C takes effect at once.
_BLOCK_STEPS = 20_000


@dataclass
class Corpus:
    """An endless supply of walk starts, which visits every node before any comes again."""

    walker: Walker
    cycles: list[np.ndarray]  # the node types to follow, for each meta-path
    walk_length: int
    walks_per_epoch: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        n_edges = self.walker.degrees_by_type()
        self._starts = [
            np.flatnonzero(
                (self.walker.types == cycle[0]) & (n_edges[:, cycle[1 % len(cycle)]] > 0)
            )
            for cycle in self.cycles
        ]
        self._waiting = [starts[:0] for starts in self._starts]
        sizes = list(map(len, self._starts))
        self._block_size = max(_BLOCK_STEPS // self.walk_length, 1)
        self._n_walks = [min(n, -(-self.walks_per_epoch * n // max(sum(sizes), 1))) for n in sizes]
        self.n_blocks = sum(-(-n_walks // self._block_size) for n_walks in self._n_walks)

    def blocks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return one epoch's blocks: start nodes, and the types that their walks follow."""
        blocks = []
        for index, (starts, cycle) in enumerate(zip(self._starts, self.cycles, strict=True)):
            n_walks, size = self._n_walks[index], self._block_size
            if len(self._waiting[index]) < n_walks:
                self._waiting[index] = np.append(self._waiting[index], self.rng.permutation(starts))
            taken, self._waiting[index] = np.split(self._waiting[index], [n_walks])
            blocks += [(taken[i : i + size], cycle) for i in range(0, n_walks, size)]
        return [blocks[index] for index in self.rng.permutation(len(blocks))]


@dataclass
class SkipGramTrainer:
    """Stochastic gradient descent at a rate that falls linearly to zero."""

    corpus: Corpus
    objective: Objective
    noise_exponent: float
    learning_rate: float
    n_threads: int
    verbose: int
    separation_weight: float = 0.0
    separation_threshold: float = 1.0
    #: Whether the regulariser is a sum over nodes, against the mean loss of a pair and an aspect.
    is_separation_summed: bool = False

    def train(
        self, tables: Tables, n_epochs: int, name: str, *, clip: bool = False
    ) -> list[dict[str, Any]]:
        """Train in place, and return each epoch's mean losses.

        With ``clip``, no vector is longer than 1 after an epoch.
        """
        if tables.contexts.shape[::2] != tables.centres.shape:  # the kernels check no bounds
            raise ValueError("The fitted centre and context vectors differ in shape.")
        history = []
        self._noise = make_noise(self.corpus.walker, self.noise_exponent)
        with TrainingBar(name, n_epochs * self.corpus.n_blocks, self.verbose) as bar:
            for epoch in range(n_epochs):
                sums = np.zeros(4)
                for of_block in self._epoch(tables, epoch, n_epochs):
                    sums += of_block
                    bar.advance()
                for table in tables if clip else ():
                    table /= np.linalg.norm(table, axis=-1, keepdims=True).clip(1)
                skip_gram, similarity = (sums[:2] / np.maximum(sums[2:], 1)).tolist()
                losses = {"skip_gram": skip_gram}
                if tables.contexts.shape[1] > 1:
                    losses["aspect_similarity"] = similarity
                losses["train_loss"] = skip_gram + self.separation_weight * similarity
                untrained = (1 + self.objective.n_negatives) * np.log(2)
                require_stable(skip_gram, untrained, epoch + 1, growth=3)
                bar.end_epoch(epoch + 1, losses["train_loss"])
                history.append({"epoch": epoch + 1} | losses)
        return history

    def _epoch(self, tables: Tables, epoch: int, n_epochs: int) -> Iterator[np.ndarray]:
        blocks = self.corpus.blocks()
        generators = self.corpus.rng.spawn(len(blocks))

        def train_block(index: int) -> np.ndarray:
            rate = self.learning_rate * (1 - (epoch + index / len(blocks)) / n_epochs)
            return self._block(tables, *blocks[index], rate, generators[index])

        if self.n_threads == 1:
            yield from map(train_block, range(len(blocks)))
            return
        # Threads update the tables without locks, as in word2vec, so runs differ slightly.
        with ThreadPoolExecutor(self.n_threads) as pool:
            yield from pool.map(train_block, range(len(blocks)))

    def _block(
        self,
        tables: Tables,
        starts: np.ndarray,
        cycle: np.ndarray,
        rate: float,
        rng: np.random.Generator,
    ) -> np.ndarray:
        walks = random_walks(self.corpus.walker, starts, self.corpus.walk_length, rng, cycle)
        loss, n_pairs = train_walks(
            tables, self.objective, self._noise, walks, rate, new_stream(rng)
        )
        similarity, nodes = 0.0, starts[:0]
        if tables.contexts.shape[1] > 1:
            # Walks start evenly from all nodes, so their first nodes estimate a mean over nodes.
            nodes = np.unique(walks if self.is_separation_summed else walks[:, : len(cycle)])
            nodes = nodes[nodes >= 0].astype(np.int64)
            share = tables.contexts.shape[1] if self.is_separation_summed else 1 / len(nodes)
            step = rate * self.separation_weight * n_pairs * share
            similarity = separate_aspects(tables.contexts, nodes, self.separation_threshold, step)
        return np.array([loss, similarity, n_pairs, len(nodes)])
