import gc
import os

# Test processes run side by side, and small graphs gain nothing from more threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import hypothesis
import pytest

import skembed
from skembed.datasets import make_graph
from tests.helpers import ESTIMATORS

hypothesis.settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None
)
hypothesis.settings.load_profile("quick")


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would go through all that torch and pandas define


@pytest.fixture(autouse=True)
def empty_cache():
    skembed.clear_cache()


# The quick run holds one estimator that trains, and one that does not, to the shared contract.
_MAKERS = [
    pytest.param(name, marks=() if name in ("DiffusionEmbedding", "DANE") else pytest.mark.slow)
    for name in ESTIMATORS
]


@pytest.fixture(params=_MAKERS, scope="session")
def make(request):
    """Build a quick version of each exported estimator."""
    return ESTIMATORS[request.param]


@pytest.fixture(scope="session")
def planted():
    return make_graph(120, n_classes=3, n_attributes=12, homophily=0.85, attribute_signal=0.6)


@pytest.fixture
def trainings(monkeypatch):
    """A list that gains an entry whenever an estimator really learns."""
    from skembed._engine.steps import OutputLength

    calls, fit = [], OutputLength.fit
    monkeypatch.setattr(OutputLength, "fit", lambda *args: calls.append(1) or fit(*args))
    return calls
