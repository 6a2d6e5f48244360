"""Runs jobs on this machine's cores or on a Dask cluster. Either way, each goes to a Worker process."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path

from spinemri.errors import InputError, needs_extra
from spinemri.results.folder import SUMMARY
from spinemri.threads import core_count
from spinemri.worker import Job, Reply, Worker

Replies = Generator[tuple[Job, Reply], None, None]
CLUSTER_BACKLOG = 2000  # Jobs that the scheduler holds at a time.

_on_cluster = threading.local()


def run_locally(jobs: Iterator[Job], count: int, timeout: float, waiting: Callable[[], None]) -> Replies:
    workers = [Worker(threads=max(core_count() // count, 1)) for _ in range(count)]
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(job: Job) -> tuple[Job, Reply]:
        reply = (worker := idle.get()).run(job, timeout)
        idle.put(worker)
        return job, reply

    with ThreadPoolExecutor(count) as pool:
        try:
            running = {pool.submit(run, job) for job in islice(jobs, count)}
            while running:
                waiting()
                finished, running = wait(running, timeout=0.1, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in finished)
                running |= {pool.submit(run, job) for job in islice(jobs, len(finished))}
        finally:
            for worker in workers:
                worker.close()


def run_on_cluster(jobs: Iterator[Job], scheduler: str, timeout: float) -> Replies:
    with needs_extra("cluster"):
        from distributed import Client, KilledWorker, as_completed
    try:
        client = Client(scheduler, timeout=20, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError("the Dask scheduler cannot be reached at that address") from error
    with client:
        running, submitted = as_completed(loop=client.loop), {}

        def submit(count: int) -> None:
            for job in islice(jobs, count):
                running.add(future := client.submit(_cluster_task, job, timeout, pure=False))
                submitted[future.key] = job

        submit(CLUSTER_BACKLOG)
        for future in running:
            try:
                reply = future.result()
            except KilledWorker:
                reply = {"cause": "every cluster worker that took it died"}
            except Exception as error:  # Dask passes on whatever went wrong, on the worker or on the way.
                raise InputError(f"the cluster failed with {type(error).__name__}: run again to go on") from error
            yield submitted.pop(future.key), reply
            submit(1)


def _cluster_task(job: Job, timeout: float) -> Reply:
    if not Path(job["output"]).parent.is_dir():
        return {"cause": "a cluster worker cannot see the output folder: all need the same paths", "fatal": True}
    if Path(job["output"], SUMMARY).exists():  # Dask runs a task again if its worker died, even just after it.
        return {}
    if not hasattr(_on_cluster, "worker"):
        _on_cluster.worker = Worker(threads=1)
    return dict(_on_cluster.worker.run(job, timeout))
