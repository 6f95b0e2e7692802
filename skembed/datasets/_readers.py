"""How the files of the public graphs are laid out. Each reader returns a `fetch_graph` result."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.io import loadmat
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import MultiLabelBinarizer

from skembed.graph import Graph, edge_matrix

Parts = dict[str, Any]
_SPLITS = {"train": "train", "validation": "val", "test": "test"}


def citations(path: Path) -> Parts:
    with np.load(path, allow_pickle=False) as file:
        adjacency, attributes = (
            sp.csr_array(
                (file[f"{key}_data"], file[f"{key}_indices"], file[f"{key}_indptr"]),
                shape=tuple(file[f"{key}_shape"]),
            )
            for key in ("adj", "attr")
        )
        return {
            "graph": Graph(adjacency, attributes, node_ids=file["node_names"].astype(str)),
            "target": file["labels"].astype(int),
            "target_names": file["class_names"],
        }


def pubmed(edge_list: Path, features: Path, labels: Path) -> Parts:
    attributes = loadmat(features)["feature"]
    nodes, classes = np.loadtxt(labels, int).T
    graph = _undirected(np.loadtxt(edge_list, int), len(attributes), attributes)
    return {"graph": graph, "target": _numbered(classes[np.argsort(nodes)])}


def matlab(keys: tuple[str, str, str], path: Path) -> Parts:
    adjacency, attributes, labels = map(loadmat(path).get, keys)
    return {"graph": Graph(adjacency, attributes), "target": _numbered(labels.ravel())}


def multiplex(layers: tuple[str, ...], file: Any) -> Parts:
    splits = {name: f"{key}_idx" for name, key in _SPLITS.items()}
    data = loadmat(file, variable_names=[*layers, "feature", "label", *splits.values()])
    graph = Graph(
        attributes=data["feature"], layers={name: data[name] for name in layers}, directed=False
    )
    rows = {name: data[key].ravel().astype(int) for name, key in splits.items()}
    return {"graph": graph, "target": data["label"].argmax(axis=1), **rows}


def imdb(path: Path) -> Parts:
    with zipfile.ZipFile(path) as archive:
        return multiplex(("MAM", "MDM"), io.BytesIO(archive.read("IMDB/imdb.mat")))


def heterophilous(path: Path) -> Parts:
    """The rows are those of the first published split."""
    with np.load(path, allow_pickle=False) as file:
        labels = file["node_labels"].astype(int)
        graph = _undirected(file["edges"], len(labels), file["node_features"])
        rows = {name: np.flatnonzero(file[f"{key}_masks"][0]) for name, key in _SPLITS.items()}
    return {"graph": graph, "target": labels, **rows}


def twitch(edge_list: Path, accounts: Path) -> Parts:
    nodes = pd.read_csv(accounts).sort_values("new_id", ignore_index=True)
    graph = _undirected(pd.read_csv(edge_list).to_numpy(), len(nodes), nodes[["days", "mature"]])
    return {"graph": graph, "target": nodes.partner.to_numpy(int)}


def houses(path: Path) -> Parts:
    """Each block of houses is linked to the five nearest. The target is in $100,000."""
    blocks = pd.read_csv(path)
    sizes = blocks[["total_rooms", "total_bedrooms", "population"]].div(blocks.households, axis=0)
    sizes.columns = ["rooms_per_home", "bedrooms_per_home", "people_per_home"]
    attributes = blocks[["median_income", "housing_median_age", "population"]].join(sizes)
    nearest = kneighbors_graph(blocks[["longitude", "latitude"]], 5)
    graph = Graph(nearest, attributes, directed=False)
    return {"graph": graph, "target": blocks.median_house_value.to_numpy() / 1e5}


def pages(edge_list: Path, nouns: Path, traffic: Path) -> Parts:
    """The target is the logarithm of a page's traffic."""
    visits = pd.read_csv(traffic, index_col="id").target.sort_index()
    by_page = json.loads(nouns.read_bytes())
    words = MultiLabelBinarizer(sparse_output=True).fit_transform(
        by_page[str(page)] for page in visits.index
    )
    graph = _undirected(pd.read_csv(edge_list).to_numpy(), len(visits), words)
    return {"graph": graph, "target": np.log(visits.to_numpy())}


def bloggers(path: Path) -> Parts:
    data = loadmat(path)
    return {
        "graph": Graph(data["network"], directed=False),
        "target": data["group"].toarray().astype(int),
    }


def communities(edge_list: Path, members: Path) -> Parts:
    classes = [np.array(line.split(), int) for line in members.read_text().splitlines()]
    labels = np.repeat(np.arange(len(classes)), list(map(len, classes)))
    graph = _undirected(np.loadtxt(edge_list, int), len(labels))
    return {"graph": graph, "target": labels[np.concatenate(classes).argsort()]}


def routers(edge_list: Path) -> Parts:
    return {"graph": Graph.from_edges(_edge_table(np.loadtxt(edge_list, int)))}


def listens(known: Path, hidden: Path) -> Parts:
    train, test = (_edge_table(np.loadtxt(path, int, usecols=(0, 1))) for path in (known, hidden))
    types = {"source": "user", "target": "artist"}
    nodes = {kind: {"id": np.union1d(train[end], test[end])} for end, kind in types.items()}
    graph = Graph.from_edges(
        train,
        {kind: pd.DataFrame(ids) for kind, ids in nodes.items()},
        source_type="user",
        target_type="artist",
    )
    pairs = {end: [(kind, node) for node in test[end].tolist()] for end, kind in types.items()}
    return {"graph": graph, "test_edges": pd.DataFrame(pairs)}


def ratings(path: Path) -> Parts:
    edges = pd.read_csv(path, header=0, names=["source", "target", "rating", "time"])
    edges["time"] = pd.to_datetime(edges.time, unit="s")
    graph = Graph.from_edges(edges, time="time", edge_attributes=["rating"], directed=True)
    return {"graph": graph, "edges": edges}


def _edge_table(ends: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(ends, columns=["source", "target"])


def _undirected(ends: np.ndarray, n_nodes: int, attributes: Any = None) -> Graph:
    return Graph(edge_matrix(ends[:, 0], ends[:, 1], n_nodes).sign(), attributes, directed=False)


def _numbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]
