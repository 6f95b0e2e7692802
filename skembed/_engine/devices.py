"""Where torch runs, and under which settings."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from skembed._utils.forks import is_forked
from skembed._utils.rules import Rule


def _is_usable(name: Any) -> bool:
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError):
        return False
    if device.type == "cuda":
        return (device.index or 0) < torch.cuda.device_count()
    return device.type == "cpu"


DEVICE = Rule("'cpu', or an available CUDA device such as 'cuda'", _is_usable, "str")


@contextmanager
def torch_scope() -> Iterator[None]:
    """Run torch without gradients, autocast or a default device; in a fork, on one thread.

    The default dtype is shared by all threads, so it is left alone: name each new tensor's.
    """
    with ExitStack() as stack:
        if is_forked():
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        if torch.empty(0).device.type != "cpu":  # only then, since it slows every call
            stack.enter_context(torch.device("cpu"))
        for device_type in ("cpu", "cuda") if torch.cuda.is_available() else ("cpu",):
            stack.enter_context(torch.autocast(device_type, enabled=False))
        with torch.inference_mode(False), torch.no_grad():
            yield
