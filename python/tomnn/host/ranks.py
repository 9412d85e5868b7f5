"""Brings the ranks of a job together, and makes their process groups for the program to use."""

import contextlib
import json
import os
import secrets
import socket
import time
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed

from tomnn.errors import InputError

TO_ARRIVE = timedelta(minutes=5)
# A rank may wait days for the runs of another, so only the watch has a near limit.
TO_ANSWER_THE_WATCH = timedelta(seconds=60)
TO_ANSWER = timedelta(days=20)


def open_meeting(file: Path) -> distributed.Store:
    host, token = socket.gethostname(), secrets.token_hex(8)
    store = distributed.TCPStore("localhost", 0, is_master=True, wait_for_workers=False)
    store.set(token, "")
    try:
        file.write_text(json.dumps([host, store.port, token]))
    except OSError as error:
        raise InputError(
            f"the ranks meet through {file}, which cannot be written ({error.strerror}); choose "
            "another --out, or set MASTER_ADDR and MASTER_PORT"
        ) from None
    return store


def find_meeting(file: Path) -> distributed.Store | None:
    """None while the file is missing, half written, or left from a job that has gone."""
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        host, port, token = json.loads(file.read_text())
        host = "localhost" if host == socket.gethostname() else host
        socket.create_connection((host, port), 5).close()  # the store would try on, and complain
        store = distributed.TCPStore(host, port, timeout=timedelta(seconds=10))
        if store.check([token]):
            return store
    return None


def meet(rank: int, size: int, file: Path) -> distributed.Store:
    """The store that all ranks share, once all have come."""
    start, told = time.monotonic(), False
    store = None
    if "MASTER_ADDR" in os.environ and "MASTER_PORT" in os.environ:
        store = next(distributed.rendezvous("env://", rank, size, timeout=TO_ARRIVE))[0]
    elif rank == 0:
        store = open_meeting(file)
    try:
        while (waited := time.monotonic() - start) < TO_ARRIVE.total_seconds():
            if store := store or find_meeting(file):
                store.set(f"tomnn/{rank}", "")
                if store.check([f"tomnn/{other}" for other in range(size)]):
                    store.set_timeout(TO_ARRIVE)
                    return store
            if waited > 30 and not told:
                told = True
                print(f"Rank {rank} of {size} waits for the others; --mpi none would work alone.")
            time.sleep(0.02)
    finally:
        if rank == 0:
            file.unlink(missing_ok=True)
    raise InputError(
        f"rank {rank} of {size} has waited five minutes for the others. All need the same "
        "manifest, --set and --out, on a file system that they share; for separate commands, add "
        "--mpi none"
    )


def gathered(store: distributed.Store, name: str, own: str) -> list[str]:
    """What each rank gives under that name. all_gather_object would unpickle a peer's bytes."""
    store.set(f"tomnn/{name}/{distributed.get_rank()}", own)
    keys = [f"tomnn/{name}/{rank}" for rank in range(distributed.get_world_size())]
    return [store.get(key).decode() for key in keys]


def gpu_of(local_rank: int) -> str:
    """The one that the program gives that rank; empty if NCCL has none to use."""
    if not (distributed.is_nccl_available() and torch.cuda.is_available()):
        return ""
    return str(torch.cuda.get_device_properties(local_rank % torch.cuda.device_count()).uuid)


def join(rank: int, size: int, meeting: str) -> dict[str, object]:
    store = meet(rank, size, Path(meeting))
    distributed.init_process_group("gloo", store=store, rank=rank, world_size=size)
    hosts = gathered(store, "host", socket.gethostname())
    local_rank = hosts[:rank].count(hosts[rank])
    gpus = gathered(store, "gpu", gpu_of(local_rank))
    cpus = distributed.new_group(timeout=TO_ANSWER)
    apart = all(gpus) and len(set(gpus)) == size  # NCCL refuses two ranks on one GPU
    return {
        "local_rank": local_rank,
        "local_size": hosts.count(hosts[rank]),
        "cpus": cpus.group_name,
        "gpus": (
            distributed.new_group(timeout=TO_ANSWER, backend="nccl") if apart else cpus
        ).group_name,
        "watch": distributed.new_group(timeout=TO_ANSWER_THE_WATCH).group_name,
    }
