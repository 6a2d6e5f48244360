"""Work on several cores. The libraries that do it release Python's lock."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Value = TypeVar("Value")


def core_count() -> int:
    """Those that this process may use, which under Slurm is not all."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_limit() -> int:
    """A batch's workers share the cores through OMP_NUM_THREADS. Zero is no limit."""
    return int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or 0)


def in_threads(function: Callable[..., Value], *arguments: Iterable[Any]) -> list[Value]:
    """As `map`."""
    with ThreadPoolExecutor(thread_limit() or core_count()) as pool:
        return list(pool.map(function, *arguments))
