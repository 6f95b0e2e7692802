"""Download public graphs, check them, and read them without pickle."""

import os
from pathlib import Path

import pooch
from sklearn.utils import Bunch

from skembed._utils.files import FilePath
from skembed._utils.rules import one_of
from skembed.datasets._catalogue import CATALOGUE, Source

BASE_URL = "https://raw.githubusercontent.com/"


def fetch_graph(
    name: str, *, data_home: FilePath | None = None, download_if_missing: bool = True
) -> Bunch:
    """Return a public graph with its target, downloading it on first use.

    Parameters
    ----------
    name : str
        With words on the nodes: "cora", "citeseer", "pubmed", "wiki", "blogcatalog",
        "chameleon", and the multiplex "acm" and "imdb". With a table: "minesweeper",
        "tolokers", "twitch-partners" and "house-knn". Without attributes: "blogcatalog10k",
        "dblp51k" and "as20graph". Of users and items: "lastfm-user-item". Of events:
        "bitcoin-otc".
    data_home : path-like, default=None
        Where downloads are kept. By default the environment variable ``SKEMBED_DATA``,
        or else the user's cache folder.
    download_if_missing : bool, default=True

    Returns
    -------
    Bunch
        With ``graph`` and ``credit``. If the nodes have one, ``target`` holds classes from 0,
        numbers ("chameleon", "house-knn") or a column for each label ("blogcatalog10k").
        Where they are published, there are ``target_names``; the rows ``train``,
        ``validation`` and ``test``; ``test_edges``, which the graph lacks; and ``edges``, a
        table of events.
    """
    one_of(*CATALOGUE).check("name", name)
    entry = CATALOGUE[name]
    home = Path(data_home or os.environ.get("SKEMBED_DATA") or pooch.os_cache("skembed"))
    root = f"{BASE_URL}{entry.repository}/{entry.commit}"
    paths = [_local_copy(root, s, home.expanduser(), download_if_missing) for s in entry.sources]
    return Bunch(**entry.read(*paths), credit=f"{entry.makers} Copy from {entry.repository}.")


def _local_copy(root: str, source: Source, home: Path, download: bool) -> Path:
    url, path = f"{root}/{source.path}", home / (source.name or Path(source.path).name)
    if path.is_file() and pooch.file_hash(str(path)) == source.sha256:
        return path
    if not download:
        raise FileNotFoundError(f"{path} is missing or damaged, and download_if_missing is False.")
    try:
        # pooch moves a download into place only once its checksum is right.
        return Path(pooch.retrieve(url, source.sha256, path.name, home))
    except (OSError, ValueError) as error:
        raise OSError(
            f"Could not get an intact copy of {url}: {error} Try again, or put the file at {path}."
        ) from error
