"""A search over 8 seeds, on one worker and on two. Every process computes on one thread."""

import os
import tempfile
from pathlib import Path

import joblib
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

import skembed
from benchmarks.common import load, timed
from benchmarks.reporting import report

# DANE is first, since joblib restarts a worker whose memory grows, as it does with later imports.
METHODS = ("DANE", "DiffusionEmbedding")


def count_trainings(log):
    """Have this process add a line to ``log`` for each fit that it really computes."""
    import torch

    from skembed._engine.steps import OutputLength

    torch.set_num_threads(1)
    fit = OutputLength.fit

    def counted(*arguments):
        with log.open("a") as file:
            print(os.getpid(), file=file)
        return fit(*arguments)

    OutputLength.fit = counted


def search(method, n_jobs, seeds, log):
    """Return the seconds and the trainings of a search with five folds and a final refit."""
    data = load("cora")
    pipeline = Pipeline([("emb", getattr(skembed, method)()), ("clf", LogisticRegression())])
    skembed.clear_cache()
    log.write_text("")
    grid = GridSearchCV(pipeline, {"emb__random_state": seeds}, n_jobs=n_jobs)
    return timed(grid.fit, data.graph, data.target)[1], len(log.read_text().split())


def searches():
    rows = []
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        log = Path(folder, "trainings")
        count_trainings(log)
        options = {"inner_max_num_threads": 1, "initializer": count_trainings, "initargs": (log,)}
        with joblib.parallel_config("loky", **options):
            for method in METHODS:
                search(method, 2, [8, 9], log)  # starts the workers, and warms them up
                search(method, 1, [8], log)
                (one, n_one), (two, n_two) = (search(method, n, range(8), log) for n in (1, 2))
                rows.append((method, one, two, one / two, n_one, n_two))
    columns = ["method", "one worker, s", "two workers, s", "speed-up"]
    columns += ["trainings on one", "trainings on two"]
    report("searches", pd.DataFrame(rows, columns=columns), digits=2)
