"""One fit across a Dask cluster. It needs the ``dask`` extra."""

from skembed.distributed._embedding import write_embedding

__all__ = ["write_embedding"]
