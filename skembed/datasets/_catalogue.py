"""The public graphs: where they are, who made them, and how their files are laid out."""

import io
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.io import loadmat

from skembed.graph import Graph, edge_matrix


class Source(NamedTuple):
    address: str  # repository, commit and path
    sha256: str


class Entry(NamedTuple):
    credit: str
    read: Callable[..., dict[str, Any]]
    sources: list[Source]


def _read_npz(path: Path) -> dict[str, Any]:
    with np.load(path, allow_pickle=False) as file:
        adjacency, attributes = (
            sp.csr_array(
                (file[f"{key}_data"], file[f"{key}_indices"], file[f"{key}_indptr"]),
                shape=tuple(file[f"{key}_shape"]),
            )
            for key in ("adj", "attr")
        )
        graph = Graph(adjacency, attributes, node_ids=file["node_names"].astype(str))
        return {
            "graph": graph,
            "target": file["labels"].astype(int),
            "target_names": file["class_names"],
        }


def _read_pubmed(edge_list: Path, features: Path, labels: Path) -> dict[str, Any]:
    attributes = loadmat(features)["feature"]
    sources, targets = np.loadtxt(edge_list, int).T
    adjacency = edge_matrix(sources, targets, len(attributes))
    nodes, classes = np.loadtxt(labels, int).T
    graph = Graph((adjacency + adjacency.T).sign(), attributes)
    return {"graph": graph, "target": _numbered(classes[np.argsort(nodes)])}


def _read_mat(keys: tuple[str, str, str], path: Path) -> dict[str, Any]:
    adjacency, attributes, labels = map(loadmat(path).get, keys)
    return {"graph": Graph(adjacency, attributes), "target": _numbered(labels.ravel())}


def _read_multiplex(layers: tuple[str, ...], file: Any) -> dict[str, Any]:
    splits = {"train": "train_idx", "validation": "val_idx", "test": "test_idx"}
    data = loadmat(file, variable_names=[*layers, "feature", "label", *splits.values()])
    graph = Graph(attributes=data["feature"], layers={name: data[name] for name in layers})
    rows = {name: data[key].ravel().astype(int) for name, key in splits.items()}
    return {"graph": graph, "target": data["label"].argmax(axis=1), **rows}


def _read_imdb(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        return _read_multiplex(("MAM", "MDM"), io.BytesIO(archive.read("IMDB/imdb.mat")))


def _numbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


CATALOGUE = {
    "cora": Entry(
        "McCallum et al. 2000; LINQS (Sen et al. 2008). Copy from shchur/gnn-benchmark.",
        _read_npz,
        [
            Source(
                "shchur/gnn-benchmark/1e72912a0810cdf27ae54fd589a3b43358a2b161/data/npz/cora.npz",
                "068e22d90c3849b4057dfb05851741428992af058efcd4e7ebb4186f3d581de2",
            ),
        ],
    ),
    "citeseer": Entry(
        "Giles et al. 1998; LINQS (Sen et al. 2008). Copy from shchur/gnn-benchmark.",
        _read_npz,
        [
            Source(
                "shchur/gnn-benchmark/1e72912a0810cdf27ae54fd589a3b43358a2b161"
                "/data/npz/citeseer.npz",
                "280278b21b434c047922e8389518861416fb3ad39389c27865ff0e6bbb0aaab7",
            ),
        ],
    ),
    "pubmed": Entry(
        "Namata et al. 2012 (LINQS). Copy from cszhangzhen/ANRL.",
        _read_pubmed,
        [
            Source(
                "cszhangzhen/ANRL/c24bf13ca864750160a3f10fe2ab419538db4b30/graph/pubmed.edgelist",
                "44fc8a4bcd113e109389c761982fd1b12ed521c98ca92a40e0a889ff8b6febae",
            ),
            Source(
                "cszhangzhen/ANRL/c24bf13ca864750160a3f10fe2ab419538db4b30"
                "/graph/pubmed.feature.mat",
                "adc096087a0e226b05d08bd3f5f9b2b36c529451a9e47bafb7e7f06713fd0a83",
            ),
            Source(
                "cszhangzhen/ANRL/c24bf13ca864750160a3f10fe2ab419538db4b30/graph/pubmed.label",
                "33493be0829f44df50e3d495be7ba0c34034194e3e552f6b552bfeef751d223e",
            ),
        ],
    ),
    "wiki": Entry(
        "Yang et al. 2015 (TADW). Copy from karenlatong/AGC-master.",
        partial(_read_mat, ("W", "fea", "gnd")),
        [
            Source(
                "karenlatong/AGC-master/7425be3b6b9cc2b0adaf65b184f3cbb9beb1af7b/wiki.mat",
                "1b59b0b19cbf398bbc5c1c940f3c262300bcd56dae04890094666f9d220533b3",
            ),
        ],
    ),
    "blogcatalog": Entry(
        "Huang, Li and Hu 2017 (LANE); crawl by Tang and Liu. Copy from GRAND-Lab/CoLA.",
        partial(_read_mat, ("Network", "Attributes", "Label")),
        [
            Source(
                "GRAND-Lab/CoLA/c2b5273fe6368509dfc558a485764003f5f18ca3"
                "/raw_dataset/BlogCatalog/BlogCatalog.mat",
                "886e1d8dec043588247ef7188fe6459f2ba657b6b9211d73f255d28b42f06b0c",
            ),
        ],
    ),
    "acm": Entry(
        "Wang et al. 2019 (HAN). Copy from googlebaba/WWW2020-O2MAC.",
        partial(_read_multiplex, ("PAP", "PLP")),
        [
            Source(
                "googlebaba/WWW2020-O2MAC/f663628eddd253c23c5c60f5a098c1ad38e92e6d"
                "/data/ACM3025.mat",
                "b10e486a49892307a56a3d9ad48128a948d2bf2da19db9e6e7f79c6622529fdc",
            ),
        ],
    ),
    "imdb": Entry(
        "Park et al. 2020 (DMGI). Copy from sirius-co/CJEMN-KDD2025.",
        _read_imdb,
        [
            Source(
                "sirius-co/CJEMN-KDD2025/ed18f78a5b9de50c6022167f7b473b7f564ec014/data/IMDB.zip",
                "6303f740ea9c975cdac1179b122013ba87833a1414782f7dfea51a4da0559cf6",
            ),
        ],
    ),
}
