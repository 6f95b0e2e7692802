"""Threads, forks, worker processes, a cluster and a read-only install."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from skembed import DiffusionEmbedding
from skembed._utils.forks import is_forked
from skembed.datasets import make_graph
from skembed.graph import context_of
from tests.helpers import NAMES, ROOT, quick, with_classifier

pytestmark = pytest.mark.slow

GRID = {"emb__n_components": [8, 16], "clf__C": [0.01, 1]}


def search_scores(embedding, data, n_jobs=None):
    search = GridSearchCV(with_classifier(embedding), GRID, cv=3, n_jobs=n_jobs, refit=False)
    return search.fit(*data).cv_results_["mean_test_score"]


@pytest.mark.parametrize(("cache", "n_trainings"), [(True, 1), (False, 4)])
def test_threads(make, planted, trainings, cache, n_trainings):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: make(cache=cache).fit_transform(planted[0]), range(4)))
    assert len(trainings) == n_trainings
    for result in results:
        assert_array_equal(result, results[0])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fits_after_fork():
    script = f"""
import multiprocessing, skembed
graph = skembed.datasets.make_graph(400)[0]
def fit(name):
    return getattr(skembed, name)(cache=False, n_components=64).fit_transform(graph).shape
shapes = [fit(name) for name in ("DANE", "Node2Vec")]
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map(fit, {NAMES}) == shapes[:1] * {len(NAMES)}
"""
    env = os.environ | {"OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=env, check=True, timeout=200)


@pytest.fixture
def workers():
    with joblib.parallel_config(n_jobs=2, max_nbytes=10_000):
        yield joblib.Parallel()


def test_a_joblib_worker_does_not_count_as_forked(workers):
    assert workers(joblib.delayed(is_forked)() for _ in range(2)) == [False] * 2


def test_worker_processes_map_the_graph_and_agree_with_a_serial_search(workers):
    data = make_graph(1000)

    def is_mapped(graph):
        array = context_of(graph).attributes
        while not isinstance(array, np.memmap | None):
            array = array.base
        return array is not None

    assert workers(joblib.delayed(is_mapped)(data[0][:5]) for _ in range(2)) == [True] * 2
    assert_allclose(*(search_scores(quick("DANE"), data, n) for n in (2, 1)), atol=0.005)


def test_each_dask_worker_gets_the_graph_once_and_trains_each_setting_once(tmp_path):
    distributed = pytest.importorskip("distributed")
    data = make_graph(1000)

    def keep_log(folder):
        from skembed._engine.steps import OwnAttributes
        from skembed.graph import Context

        def logged(function, describe):
            def wrapper(self, *arguments):
                with (folder / str(os.getpid())).open("a") as log:
                    print(describe(self), file=log)
                return function(self, *arguments)

            return wrapper

        OwnAttributes.fit = logged(OwnAttributes.fit, lambda self: self.most)
        Context.__setstate__ = logged(Context.__setstate__, lambda self: "graph")

    options = {
        "n_workers": 2,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        client.run(keep_log, tmp_path)
        with joblib.parallel_config("dask", scatter=[data[0]]):
            scores = search_scores(DiffusionEmbedding(), data, n_jobs=-1)
    assert_allclose(scores, search_scores(DiffusionEmbedding(), data), atol=0.005)
    logs = [path.read_text().split() for path in tmp_path.iterdir()]
    assert {entry for log in logs for entry in log} == {"graph", "3", "6"}
    assert all(len(log) == len(set(log)) for log in logs)


def test_an_install_with_no_writable_folder(tmp_path):
    shutil.copytree(
        ROOT / "skembed", tmp_path / "skembed", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file where the folder should be stops even the superuser.
    blocked = tmp_path / "skembed" / "_numeric" / "__pycache__"
    blocked.touch()
    env = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    script = (
        "import numpy; from skembed._numeric import walks;"
        f"assert walks.__file__.startswith({str(tmp_path)!r});"
        "walks.alias_tables(numpy.ones(2, 'f'), numpy.array([0, 2]))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, check=True)
