"""Where torch runs, and on how many threads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from skembed._parameters import Rule

_IMPORTING_PROCESS = os.getpid()


def _is_usable(name: Any) -> bool:
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError):
        return False
    if device.type == "cuda":
        return (device.index or 0) < torch.cuda.device_count()
    return device.type == "cpu"


DEVICE = Rule("'cpu', or an available CUDA device such as 'cuda'", _is_usable)


@contextmanager
def torch_scope() -> Iterator[None]:
    """Run torch without gradients, and on one thread in a forked child.

    A child inherits OpenMP's thread pool but not its threads, and would wait forever.
    """
    n_threads = torch.get_num_threads()
    is_forked = os.getpid() != _IMPORTING_PROCESS
    if is_forked:
        torch.set_num_threads(1)
    try:
        with torch.inference_mode(False), torch.no_grad():
            yield
    finally:
        if is_forked:
            torch.set_num_threads(n_threads)
