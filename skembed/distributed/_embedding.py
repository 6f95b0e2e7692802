"""Fit an attribute method on Dask, from files to a file."""

import importlib
from pathlib import Path
from typing import Any

import skembed
from skembed._engine.estimator import embedder
from skembed._utils.files import FilePath, draft_folder
from skembed.distributed._output import WRITERS, id_columns
from skembed.distributed._source import TiledSource, open_graph
from skembed.distributed._workers import DaskWorkers

_METHODS = ("DiffusionEmbedding", "DANE", "SANRL", "MVCDNE", "DMGI")
# Other values need whole tables in one process, a fitted estimator or labels.
_REQUIRED = {
    "sketch": True,
    "pairs": "batch",
    "inductive": False,
    "warm_start": False,
    "semi_supervised": False,
    "callbacks": None,
    "device": "cpu",
}
_REQUIRED_OF_DMGI = {"consensus": "optimal", "reshuffle": False, "dropout": 0}


def write_embedding(
    estimator: Any,
    graph: Any,
    path: FilePath,
    *,
    client: Any = None,
    work_folder: FilePath | None = None,
    **options: Any,
) -> None:
    """Fit on a Dask cluster, and write the vectors that ``estimator.fit_transform`` would give.

    No process holds all attributes or all vectors, but each holds the edges. All must see
    ``path`` and ``work_folder`` under the same names.

    Parameters
    ----------
    estimator : DiffusionEmbedding, DANE, SANRL, MVCDNE or DMGI
        It is left as it is.
    graph : path-like or Graph
        A Parquet file of edges, or a graph that `save` wrote.
    path : path-like
        A new folder, which appears only once it is complete. With the suffix ``.parquet``, it
        has the column ``id`` and one for each of the estimator's output names. With ``.zarr``,
        it has the arrays ``id`` and ``embedding``. Ids such as ``("user", 1)`` become
        ``type`` and ``id``.
    client : distributed.Client, default=None
        By default the current one or, without any, threads of this process.
    work_folder : path-like, default=None
        Where the tables in between are kept, and then removed. By default beside ``path``.
    **options
        For Parquet, those of `read_graph`, such as ``nodes`` and ``attributes``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pandas as pd
    >>> from skembed import DiffusionEmbedding
    >>> from skembed.datasets import make_graph
    >>> from skembed.distributed import write_embedding
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "vectors.parquet")
    ...     write_embedding(DiffusionEmbedding(n_components=4), make_graph(200)[0], path)
    ...     pd.read_parquet(path).shape
    (200, 5)
    """
    _check_estimator(estimator)
    embed = embedder(estimator)
    path = Path(path).expanduser().resolve()
    _check_path(path)
    context, tables = open_graph(graph, options)
    ids = id_columns(context)
    work_folder = Path(work_folder or path.parent).expanduser().resolve()
    with draft_folder(work_folder) as work, draft_folder(path.parent) as drafts:
        workers = DaskWorkers(client, work, context.n_nodes)
        if not all(workers.for_each(Path.is_dir, [work, drafts])):
            raise FileNotFoundError(f"The workers must see {work_folder} and {path.parent}.")
        source = TiledSource.of(context, tables, workers)
        del context, tables  # the attributes are on disk now
        draft = drafts / path.name
        WRITERS[path.suffix](draft, *embed(source), ids, workers)
        draft.rename(path)


def _check_estimator(estimator: Any) -> None:
    if not any(isinstance(estimator, getattr(skembed, name)) for name in _METHODS):
        names = ", ".join(_METHODS)
        raise TypeError(f"A cluster can fit {names}. Got {type(estimator).__name__}.")
    required = _REQUIRED | (_REQUIRED_OF_DMGI if isinstance(estimator, skembed.DMGI) else {})
    for name, value in required.items():
        if (given := getattr(estimator, name, value)) != value:
            raise ValueError(f"On a cluster, {name} must be {value!r}. Got {given!r}.")
    if isinstance(estimator, skembed.DMGI) and estimator.batches_per_epoch is None:
        raise ValueError("On a cluster, DMGI's batches_per_epoch must be a number. Got None.")


def _check_path(path: Path) -> None:
    if path.suffix not in WRITERS:
        raise ValueError(f"path must end in {' or '.join(WRITERS)}. Got {path.name!r}.")
    if path.suffix == ".zarr":
        importlib.import_module("zarr")  # to fail before the training
    if path.exists():
        raise FileExistsError(f"{path} exists. Remove it, or choose another path.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist.")
