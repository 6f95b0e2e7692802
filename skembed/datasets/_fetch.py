"""Download public graphs, check them, and read them without pickle."""

import os
from pathlib import Path

import pooch
from sklearn.utils import Bunch

from skembed._files import FilePath
from skembed._parameters import one_of
from skembed.datasets._catalogue import CATALOGUE, Source

BASE_URL = "https://raw.githubusercontent.com/"


def fetch_graph(
    name: str, *, data_home: FilePath | None = None, download_if_missing: bool = True
) -> Bunch:
    """Return a public graph with its labels, downloading it on first use.

    Parameters
    ----------
    name : {"cora", "citeseer", "pubmed", "wiki", "blogcatalog", "acm", "imdb"}
        The last two are multiplex.
    data_home : path-like, default=None
        Where downloads are kept. By default the environment variable ``SKEMBED_DATA``,
        or else the user's cache folder.
    download_if_missing : bool, default=True

    Returns
    -------
    Bunch
        With ``graph``, ``target`` (classes numbered from 0) and ``credit``. Where they are
        published, also ``target_names``, and ``train``, ``validation`` and ``test`` rows.
    """
    one_of(*CATALOGUE).check("name", name)
    entry = CATALOGUE[name]
    home = Path(data_home or os.environ.get("SKEMBED_DATA") or pooch.os_cache("skembed"))
    paths = [
        _local_copy(source, home.expanduser(), download_if_missing) for source in entry.sources
    ]
    return Bunch(**entry.read(*paths), credit=entry.credit)


def _local_copy(source: Source, home: Path, download: bool) -> Path:
    url, path = BASE_URL + source.address, home / Path(source.address).name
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
