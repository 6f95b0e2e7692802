"""Graphs, estimators and timing for all benchmarks."""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import joblib
import psutil

import skembed

ATTRIBUTE_METHODS = ("DiffusionEmbedding", "DANE", "SANRL", "MVCDNE", "DMGI")
METHODS = (*ATTRIBUTE_METHODS, "Node2Vec", "Asp2Vec")

load = cache(skembed.datasets.fetch_graph)


def make(method, **parameters):
    return getattr(skembed, method)(cache=False, **parameters)


def timed(function, *args, **kwargs):
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - start


def score_and_time(score, seconds):
    return f"{score:.3f}, {seconds:.{2 if seconds < 1 else 1}f} s"


def peak_gibibytes():
    if psutil.WINDOWS:
        return psutil.Process().memory_info().peak_wset / 2**30
    import resource

    unit = 1 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30


def alone(function, *args):
    """Run in a new process, so that peak memory and imports are the call's own."""
    # Linux hands a spawned process its parent's peak.
    start = multiprocessing.get_context("spawn" if psutil.WINDOWS else "forkserver")
    with ProcessPoolExecutor(1, start) as pool:
        return pool.submit(function, *args).result()


def side_by_side(function, jobs):
    """Run untimed jobs on every core."""
    return joblib.Parallel(-1, batch_size=1)(joblib.delayed(function)(*job) for job in jobs)
