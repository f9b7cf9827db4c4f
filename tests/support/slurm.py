"""A real one-node Slurm on loopback, with stand-in GPUs, run by whoever runs the tests."""

import getpass
import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_ST_INFO_BIND

from gfxforge.conda import tools
from support.commands import run

# Slurm listens on every address, or else on that of the host's name. So the daemons are told that it is localhost.
LOCALHOST = """
#include <string.h>
int gethostname(char *name, size_t size) { return !strncpy(name, "localhost", size); }
"""

CONFIGURATION = """
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/none
CredType=cred/none
PluginDir={folder}/plugins
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=5
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=128000 Gres=gpu:mi210:1,gpu:mi300x:1 Features=cdna2,cdna3
PartitionName=old Nodes=localhost Default=YES
PartitionName=new Nodes=localhost
PartitionName=closed Nodes=localhost State=DOWN
"""

GRES = """
Name=gpu Type=mi210 File=/dev/null Flags=amd_gpu_env
Name=gpu Type=mi300x File=/dev/zero Flags=amd_gpu_env
"""


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.3)
    return value


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def _listeners(port):
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    return {row[1].split(":")[0] for row in rows if row[3] == "0A" and row[1].endswith(f":{port:04X}")}


def _with_weak_imports(plugin):
    """Slurm's plugins name symbols that only one of its daemons has, and conda-forge's are linked to bind at once."""
    data = bytearray(plugin.read_bytes())
    with plugin.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".dynsym")
        for index, symbol in enumerate(table.iter_symbols()):
            if symbol.name and symbol["st_shndx"] == "SHN_UNDEF":
                info = table["sh_offset"] + index * table["sh_entsize"] + 4
                data[info] = ENUM_ST_INFO_BIND["STB_WEAK"] << 4 | data[info] & 0xF
    return data


@contextmanager
def cluster(folder, compiler):
    """Yields the variables under which Slurm's commands reach it."""
    prefix = tools.environment(["slurm 22.05.*"])
    ports = _free_ports()
    for name in ("state", "spool", "plugins"):
        (folder / name).mkdir()
    for plugin in prefix.glob("lib/slurm/*.so"):
        (folder / "plugins" / plugin.name).write_bytes(_with_weak_imports(plugin))
    (folder / "gres.conf").write_text(GRES)
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(folder=folder, user=getpass.getuser(), controller_port=ports[0], node_port=ports[1])
    )
    run(compiler, "-shared", "-fPIC", "-xc", "-", "-o", folder / "localhost.so", input=LOCALHOST)
    env = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": f"{prefix}/bin{os.pathsep}{os.environ['PATH']}"}
    with ExitStack() as stack:
        log = stack.enter_context((folder / "daemons.log").open("w"))
        for command in (["slurmctld", "-D", "-i"], ["slurmd", "-D", "-d", f"{prefix}/bin/slurmstepd"]):
            variables = env | {"LD_PRELOAD": str(folder / "localhost.so")}
            daemon = stack.enter_context(subprocess.Popen(command, env=variables, stdout=log, stderr=log))
            stack.callback(daemon.terminate)
        for port in ports:
            assert wait_for(lambda port=port: _listeners(port)) == {"0100007F"}, "Slurm must listen on loopback only"
        wait_for(lambda: "idle" in run("sinfo", "--noheader", "--format=%T", env=env, status=None).stdout)
        try:
            yield env
        finally:
            run("scancel", f"--user={getpass.getuser()}", env=env)
            wait_for(lambda: not run("squeue", "--noheader", env=env).stdout)
