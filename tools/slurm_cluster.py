"""Runs a command beside a real Slurm of two nodes on this machine: slurm_cluster.py COMMAND...

The daemons are this user's, keep their files in a temporary folder,
and end with the command. A job in the partition `urgent` pre-empts those in `main`.
"""

import contextlib
import getpass
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

NODES = ("one", "two")
CONFIGURATION = """\
ClusterName=tomnn
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdSpoolDir={folder}/%n
SlurmdPidFile={folder}/%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=one NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=1
NodeName=two NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=1
PartitionName=main Nodes=ALL Default=YES
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]


def wait_for(ready: Callable[[], bool], log: Path) -> None:
    deadline = time.monotonic() + 30
    while not ready():
        if time.monotonic() > deadline:
            sys.exit(f"Slurm is stuck:\n{log.read_text()[-3000:]}")
        time.sleep(0.1)


@contextlib.contextmanager
def daemon(words: list[str], log: Path) -> Iterator[None]:
    with log.open("a") as file:
        process = subprocess.Popen(
            words, stdout=file, stderr=file, cwd=log.parent, start_new_session=True
        )
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def ask(*words: str) -> list[str]:
    return subprocess.run(words, capture_output=True, text=True).stdout.split()


def main(*command: str) -> int:
    os.environ["PATH"] += ":/usr/sbin"
    if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        sys.exit("Slurm is missing. On Debian: apt-get install slurmctld slurmd slurm-client munge")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)  # MUNGE insists
        log, key, settings = folder / "log", folder / "munge.key", folder / "slurm.conf"
        os.environ["SLURM_CONF"] = str(settings)
        key.touch(0o600)
        key.write_bytes(secrets.token_bytes(128))
        host, user = socket.gethostname().split(".")[0], getpass.getuser()
        settings.write_text(
            CONFIGURATION.format(folder=folder, host=host, user=user, ports=free_ports(3))
        )
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        flags = [f"--{flag}={folder}/munge.{suffix}" for flag, suffix in files.items()]
        stack.enter_context(daemon(["munged", "--foreground", *flags], log))
        wait_for((folder / "munge.socket").exists, log)
        stack.enter_context(daemon(["slurmctld", "-D"], log))
        for node in NODES:
            stack.enter_context(daemon(["slurmd", "-D", "-N", node], log))
        wait_for(lambda: ask("sinfo", "-hNp", "main", "-o", "%t") == ["idle"] * len(NODES), log)
        try:
            return subprocess.run(command).returncode
        finally:
            ask("scancel", f"--user={user}")
            wait_for(lambda: not ask("squeue", "--noheader"), log)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
