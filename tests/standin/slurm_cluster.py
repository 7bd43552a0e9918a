"""Real Slurm with make-believe GPUs, in network and process namespaces of its own.

So nothing listens outside, several can run at once, and every daemon and job ends with the process
that started the cluster, even under KILL. It needs root, and the Debian packages in .ci/run.

| Node             | GPUs   | Partitions          |
|------------------|--------|---------------------|
| this host's name | 4 a100 | `all` (the default) |
| gpu1             | 4 a100 | `pair`, `first`     |
| gpu2             | 4 v100 | `pair`              |

Scripts in `folder/prolog.d` and `folder/epilog.d` run for every job.
"""

import contextlib
import os
import pwd
import shutil
import socket
import stat
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

PROGRAMS = [
    *["slurmctld", "slurmd", "srun", "sbatch", "scancel", "sinfo"],
    *["munged", "mungekey", "ip", "unshare", "nsenter", "setpriv"],
]
ACCOUNTING_PROGRAMS = ["slurmdbd", "mariadbd", "mariadb-install-db"]
PATH = os.environ.get("PATH", "") + ":/usr/sbin:/sbin"
HOST = socket.gethostname().partition(".")[0]
GPUS = 4
MODELS = {HOST: "a100", "gpu1": "a100", "gpu2": "v100"}

# Users that every Debian has. The first two are in the accounts physics and biology.
ALICE, BOB, OPERATOR = "nobody", "daemon", "bin"

SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
Prolog={folder}/prolog.d/*
Epilog={folder}/epilog.d/*
PrologFlags=Alloc
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
KillWait=20
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
{nodes}
PartitionName=all Nodes={host} Default=YES
PartitionName=pair Nodes=gpu[1-2]
PartitionName=first Nodes=gpu1
"""
NODE = "NodeName={} NodeAddr=127.0.0.1 Port={} CPUs=16 RealMemory=8000 Gres=gpu:{}:{}"

ACCOUNTING_SETTINGS = """\
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass={folder}/munge.socket
AccountingStorageTRES=gres/gpu,gres/gpu:a100
AccountingStoreFlags=job_comment
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=2
"""
SLURMDBD_SETTINGS = """\
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
DbdHost=localhost
DbdAddr=127.0.0.1
SlurmUser=root
PidFile={folder}/slurmdbd.pid
LogFile={folder}/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=slurm
PrivateData=jobs,events,reservations
MaxQueryTimeRange=7-0
"""


class SlurmCluster:
    def __init__(self, folder, stack):
        self.folder = folder
        self.stack = stack
        self.env = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": PATH}
        self.daemons = []

    def isolate(self):
        """Whether this machine allows it. Nothing that is started afterwards can reach outside."""
        # getaddrinfo wants some address besides 127.0.0.1. The shell stays, to reap orphans.
        script = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo up && cat; exit"
        self.stack.callback(lambda: [daemon.wait(timeout=60) for daemon in self.daemons])
        holder = self.stack.enter_context(
            subprocess.Popen(
                ["unshare", "--net", "--pid", "--kill-child", "--mount-proc", "sh", "-c", script],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | self.env,
            )
        )
        spaces = f"/proc/{holder.pid}/ns"
        self.inside = ["nsenter", f"--net={spaces}/net"]
        self.among_daemons = [f"--mount={spaces}/mnt", f"--pid={spaces}/pid_for_children"]
        return holder.stdout.readline() == b"up\n"

    def configure(self, more_settings):
        folder = self.folder
        folder.chmod(0o755)
        nodes = "\n".join(
            NODE.format(name, 7001 + place, model, GPUS)
            for place, (name, model) in enumerate(MODELS.items())
        )
        settings = SETTINGS.format(host=HOST, folder=folder, nodes=nodes)
        (folder / "slurm.conf").write_text(settings + more_settings)
        files = f"Flags=nvidia_gpu_env File={folder}/gpu[0-{GPUS - 1}]"
        (folder / "gres.conf").write_text(
            "".join(f"NodeName={n} Name=gpu Type={model} {files}\n" for n, model in MODELS.items())
        )
        for index in range(GPUS):
            os.mknod(folder / f"gpu{index}", stat.S_IFCHR | 0o666, os.makedev(1, 3))
        for scripts in (folder / "prolog.d", folder / "epilog.d"):
            scripts.mkdir()
            # Slurm takes a pattern that matches nothing for a failure.
            (scripts / "nothing").symlink_to("/bin/true")

    def start_munge(self):
        folder = self.folder
        self.run("mungekey", f"--keyfile={folder}/munge.key")
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
        self.serve("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        self.wait_until((folder / "munge.socket").exists)

    def start_accounting(self):
        folder = self.folder
        database = ["--no-defaults", f"--datadir={folder}/db", f"--tmpdir={folder}", "--user=root"]
        database += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        self.run("mariadb-install-db", *database, "--skip-test-db", "--skip-name-resolve")
        database += [f"--socket={folder}/db.socket", f"--log-error={folder}/db.log"]
        self.serve("mariadbd", *database, "--bind-address=127.0.0.1", "--skip-grant-tables")
        self.wait_until((folder / "db.socket").exists)
        (folder / "slurmdbd.conf").touch(0o600)
        (folder / "slurmdbd.conf").write_text(SLURMDBD_SETTINGS.format(folder=folder))
        self.serve("slurmdbd", "-D")
        self.wait_until(lambda: self.run("sacctmgr", "show", "tres", check=False).returncode == 0)
        for words in [
            "cluster test",
            "account physics,biology",
            f"user {ALICE} account=physics",
            f"user {BOB} account=biology",
            f"user {OPERATOR} account=biology adminlevel=operator",
        ]:
            self.run("sacctmgr", "--immediate", "add", *words.split())

    def start_scheduler(self):
        self.serve("slurmctld", "-D")
        for node in MODELS:
            self.serve("slurmd", "-D", "-N", node)
        self.wait_until(lambda: self.run("sinfo", "-h", "-o%t", check=False).stdout == "idle\n")

    def serve(self, *command):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self.daemons.append(self.start(*self.among_daemons, *command, **quiet))

    def wait_until(self, condition, patience_s=60):
        deadline = time.monotonic() + patience_s
        while not condition():
            assert time.monotonic() < deadline, self.last_logs()
            time.sleep(0.2)

    def last_logs(self):
        logs = {path.name: path.read_text().splitlines() for path in self.folder.glob("*.log")}
        return "\n".join(f"{name}: {line}" for name, lines in logs.items() for line in lines[-20:])

    def start(self, *command, env=None, **options):
        env = (env or os.environ) | self.env
        return subprocess.Popen([*self.inside, *map(str, command)], env=env, text=True, **options)

    def run(self, *command, env=None, check=True, user=None, **options):
        done = subprocess.run(
            [*self.inside, *(as_user(user) if user else []), *map(str, command)],
            env=(env or os.environ) | self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
            **options,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def install(self, name, lines):
        """Puts a shell script under `folder`, all at once, since Slurm may be about to run it."""
        draft = self.folder / "draft"
        draft.write_text("\n".join(["#!/bin/sh", *lines, ""]))
        draft.chmod(0o700)
        return draft.rename(self.folder / name)

    def submit(self, *flags, script, user=None):
        """Returns the job's id."""
        flags = ["--parsable", "--chdir=/", "--output=/dev/null", *flags, f"--wrap={script}"]
        return self.run("sbatch", *flags, user=user).stdout.strip()

    def states(self, *flags):
        """Of the jobs that have yet to end."""
        return self.run("squeue", "--noheader", "--format=%T", *flags).stdout.split()


def as_user(name):
    """The command may still read any file, since the checkout may lie in root's home."""
    user = pwd.getpwnam(name)
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    identity = [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--init-groups"]
    return ["setpriv", *identity, *reading]


@contextlib.contextmanager
def running_cluster(more_settings="", accounting=False):
    if os.geteuid() != 0:
        pytest.skip("the Slurm test cluster needs root")
    programs = PROGRAMS + (ACCOUNTING_PROGRAMS if accounting else [])
    if absent := [name for name in programs if not shutil.which(name, path=PATH)]:
        pytest.skip(f"the Slurm test cluster needs {', '.join(absent)}")
    with contextlib.ExitStack() as stack:
        # A short path, since it holds sockets.
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        cluster = SlurmCluster(Path(folder), stack)
        if not cluster.isolate():
            pytest.skip("the Slurm test cluster needs network and process namespaces")
        storage = ACCOUNTING_SETTINGS.format(folder=folder) if accounting else ""
        cluster.configure(storage + more_settings)
        cluster.start_munge()
        if accounting:
            cluster.start_accounting()
        cluster.start_scheduler()
        yield cluster
