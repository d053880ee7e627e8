"""Helpers for tests of launchers and servers."""

import os
import select
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from helpers import finished_trials, free_port, mlflow_runs, optuna_trials, stop, wait_until


def marked(**variables):
    """An environment whose processes `marked_processes` finds."""
    return os.environ | {"TEST_MARK": str(Path.cwd())} | variables


def stand_in(name, script):
    """A command on the PATH that this returns."""
    (file := Path("bin", name).absolute()).parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/bash\n{script}\n")
    file.chmod(0o755)
    return f"{file.parent}{os.pathsep}{os.environ['PATH']}"


@contextmanager
def running(*command, **options):
    process = subprocess.Popen(list(map(str, command)), text=True, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            stop(process)


def python(*arguments):
    return [sys.executable, "-P", *map(str, arguments)]


def files_holding(secret, folder="."):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return [file for file in files if secret.encode() in file.read_bytes()]


def assert_one_run_per_trial(summary):
    parent, children = mlflow_runs(summary)
    trials = optuna_trials(summary["study"])
    assert "error" not in summary["mlflow"]
    assert len(trials) == finished_trials(summary["study"]) > 0
    assert [(int(run.data.tags["rarefind.trial"]), run.info.start_time) for run in children] == [
        (trial.number, int(trial.user_attrs["started"] * 1000)) for trial in trials
    ]
    assert "RUNNING" not in {run.info.status for run in (parent, *children)}
    return parent


class Relay(socketserver.ThreadingTCPServer):
    """The way to a server, which can be `up`, `down` or `silent`."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.url, self.state, self._port = f"http://127.0.0.1:{self.server_address[1]}", "up", port
        self.refused, self.fails_at = 0, None  # It is also down for a request that starts so.
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as server:
            while True:
                for source in select.select([client, server], [], [])[0]:
                    if not (data := source.recv(65536)):
                        while self.state == "silent" and client.recv(65536):
                            pass  # The server's closing an idle connection would be an answer.
                        return
                    if self.state == "down" or (self.fails_at and data.startswith(self.fails_at)):
                        self.refused += 1
                        return
                    if self.state == "up":
                        (server if source is client else client).sendall(data)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser=root
AuthInfo=socket={home}/munge.socket,cred_expire=5
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool-%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ReturnToService=2
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000 Port={ports[1]}
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000 Port={ports[2]}
PartitionName=usual Nodes=n1,n2 Default=YES PriorityTier=1 DefMemPerCPU=100
PartitionName=urgent Nodes=n1,n2 PriorityTier=2 DefMemPerCPU=100
"""


@contextmanager
def private_slurm():
    """Two Slurm nodes on this machine, with their own key and ports. Yields their variables."""
    with tempfile.TemporaryDirectory(dir="/tmp") as home, ExitStack() as stack:
        Path(home).chmod(0o755)
        host, ports = socket.gethostname().partition(".")[0], [free_port() for _ in range(3)]
        Path(home, "slurm.conf").write_text(SLURM_CONF.format(home=home, host=host, ports=ports))
        Path(home, "munge.key").touch(0o600)
        Path(home, "munge.key").write_bytes(os.urandom(128))
        files = (f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed"))
        stack.enter_context(running("munged", "-F", f"--socket={home}/munge.socket", *files))
        wait_until(Path(home, "munge.socket").exists, 10)
        env = os.environ | (variables := {"SLURM_CONF": f"{home}/slurm.conf"})
        for daemon in (["slurmctld"], ["slurmd", "-N", "n1"], ["slurmd", "-N", "n2"]):
            stack.enter_context(running(*daemon, "-D", env=env))
        stack.callback(wait_until, lambda: not subprocess.check_output(["squeue", "-h"], env=env))
        stack.callback(subprocess.run, ["scancel", "--user=root"], env=env)
        idle = ["sinfo", "-h", "-t", "idle", "-p", "usual", "-o", "%D"]
        wait_until(lambda: subprocess.run(idle, env=env, capture_output=True).stdout == b"2\n", 20)
        yield variables
