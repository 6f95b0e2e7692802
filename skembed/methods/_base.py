"""The estimators that the methods derive from, with the parameters that they share."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from skembed._engine.devices import DEVICE
from skembed._engine.estimator import BaseEmbedding
from skembed._engine.parameters import Caching, Seeded, parameter, with_parameters
from skembed._utils.rules import BOOLEAN, COUNT, POSITIVE, WIDTH, integer
from skembed.graph import Context
from skembed.methods._finishing import FinishSettings
from skembed.methods._inputs import InputSettings
from skembed.methods._layout import SideSettings

#: What the papers' networks share: whole rows, a random start, plain Adam and no finishing.
PLAIN_NETWORK = {
    "scaling": "signed",
    "sketch": False,
    "init": "random",
    "batches_per_epoch": None,
    "learning_rate_schedule": "constant",
    "epsilon": 1e-8,
    "tol": None,
    "column_focus": 0.0,
    "edge_focus": 0.0,
    "profile_weight": 0.0,
    "smoothing": 0,
    "sharpening": 0.0,
    "denoising": 0.0,
    "standardize": False,
}


@with_parameters
class Method(Caching, Seeded, BaseEmbedding):
    """Any of the embedding methods."""

    n_components: int = parameter(256, WIDTH, "Width of the output.", main=True)
    warm_start: bool = parameter(
        False, BOOLEAN, "Continue from the last fit, in the same space. The graph may have changed."
    )
    verbose: int = parameter(
        False,
        BOOLEAN | integer(0),
        "Show each step as it runs, and a bar for any training. Long training shows one anyway.",
    )


@with_parameters
class AttributeMethod(FinishSettings, SideSettings, InputSettings, Method):
    """A method that encodes the attributes, and puts side features beside its codes."""

    device: Any = parameter(
        "cpu", DEVICE, '``"cpu"`` or a CUDA device. The fitted state is on the CPU either way.'
    )

    def _sizes(self, context: Context) -> dict[str, float]:
        # The size of a sparse matrix is the number of its entries.
        n_columns = min(context.n_columns, context.attributes.size)
        rank = min(self.rank, context.n_nodes, n_columns or self.rank)
        return {
            "n_components": 1.0 * context.n_nodes * self.n_components,
            "rank": (context.n_nodes + 4.0 * n_columns) * rank,
        }


@with_parameters
class TrainingSettings:
    """The parameters of every method that trains."""

    max_epochs: int = parameter(
        6,
        integer(0),
        "The most epochs of training; 0 skips it. In an epoch a walk method starts a walk from "
        "every node.",
        main=True,
    )
    learning_rate: float = parameter(
        0.02,
        POSITIVE,
        "The first rate of Adam or, in a walk method, of SGD, which falls linearly to zero.",
    )
    standardize: bool = parameter(True, BOOLEAN, "Centre the codes, and bring them to one length.")


@with_parameters
class SkipGramSettings:
    """The parameters of the skip-gram loss, which draws a node toward those on its walks."""

    window: int = parameter(10, COUNT, "The most steps between a node and its context.")
    n_negatives: int = parameter(5, COUNT, "Noise nodes for each context node.")


class PublishedMethod(BaseEmbedding):
    """A method from a paper, from which our defaults depart."""

    _published: ClassVar[Mapping[str, Any]]

    @classmethod
    def as_published(cls, **parameters: Any) -> Self:
        """Return an ordinary estimator with the paper's model and settings, for a baseline.

        Parameters
        ----------
        **parameters
            Any of the constructor's, which override the paper's.
        """
        return cls(**{**cls._published, **parameters})

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        """Show `as_published` if the parameters are nearer to the paper's than to our defaults."""
        own = self.get_params(deep=False)

        def changes(other: "PublishedMethod") -> list[str]:
            return [f"{n}={v!r}" for n, v in own.items() if repr(v) != repr(getattr(other, n))]

        from_paper = changes(self.as_published())
        if len(from_paper) >= len(changes(type(self)())):
            return super().__repr__(N_CHAR_MAX)
        return f"{type(self).__name__}.as_published({', '.join(from_paper)})"
