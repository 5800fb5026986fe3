"""Who competes in a row, and the command that starts each at its best."""

import os
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .rows import Row

FROND = "frond"
DEFAULT_NAMES = (FROND, "ompi-ob1", "ompi-ucx", "mpich", "pthread")
NAMES = (*DEFAULT_NAMES, "ompi-copy")

_OPEN_MPI_LAYERS = {
    "ompi-ob1": {"pml": "ob1"},
    "ompi-copy": {"pml": "ob1", "btl_vader_single_copy_mechanism": "none"},
    # Without the last two, Open MPI uses UCX only where it finds InfiniBand.
    "ompi-ucx": {"pml": "ucx", "opal_common_ucx_tls": "any", "opal_common_ucx_devices": "any"},
}
_UCX_ON_THIS_HOST = "self,sm"


@dataclass(frozen=True)
class Contestant:
    """One way to run a row. The command lacks only the options for sampling."""

    name: str
    command: tuple[str, ...]


@cache
def core_count() -> int:
    """Count the cores that this process may use; hardware threads do not count."""
    cores = set()
    for cpu in os.sched_getaffinity(0):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.add(siblings.read_text() if siblings.exists() else str(cpu))
    return len(cores)


def is_crowded(row: Row) -> bool:
    """Tell whether the ranks outnumber the cores."""
    return row.ranks > core_count()


def is_unfair_to_mpich(row: Row) -> bool:
    """MPICH spins through its time slice when crowded, which matters once ranks talk."""
    return is_crowded(row) and row.case not in ("start", "memory")


def _binding(row: Row) -> str:
    return "none" if is_crowded(row) or row.threads > 1 else "core"


def _program(build: Path, library: str, row: Row, case: str) -> tuple[str, ...]:
    threads = ("--threads", str(row.threads)) if row.threads > 1 else ()
    return (str(build / "bench" / f"bench-{library}"), case, *threads, *row.options)


def _frond(name: str, build: Path, row: Row, case: str) -> Contestant:
    launcher = (str(build / "bin" / "frond"), "run", "-n", str(row.ranks))
    binding = ("--bind", "none") if row.threads > 1 else ()
    return Contestant(name, (*launcher, *binding, *_program(build, "frond", row, case)))


def _open_mpi(name: str, build: Path, row: Row, binding: str) -> Contestant:
    parameters = {
        **_OPEN_MPI_LAYERS[name.partition("/")[0]],
        "btl": "self,vader",
        "oob_tcp_if_include": "lo",
        "mpi_yield_when_idle": str(int(row.ranks * row.threads > core_count())),
    }
    command = ["mpirun.openmpi", "-n", str(row.ranks), "--allow-run-as-root", "--oversubscribe"]
    command += ["--bind-to", binding, "-x", f"UCX_TLS={_UCX_ON_THIS_HOST}"]
    for parameter, value in parameters.items():
        command += ["--mca", parameter, value]
    return Contestant(name, (*command, *_program(build, "openmpi", row, row.case)))


def _mpich(build: Path, row: Row) -> Contestant:
    command = ["mpirun.mpich", "-n", str(row.ranks), "-launcher", "fork", "-iface", "lo"]
    command += ["-hosts", "127.0.0.1", "-localhost", "127.0.0.1"]
    command += ["-bind-to", _binding(row), "-genv", "UCX_TLS", _UCX_ON_THIS_HOST]
    return Contestant("mpich", (*command, *_program(build, "mpich", row, row.case)))


def _entries(name: str, build: Path, row: Row) -> list[Contestant]:
    if name == FROND:
        return [_frond(name, build, row, row.case)]
    if name == "pthread":
        return [_frond(name, build, row, "getspecific")] if row.case == "tsd" else []
    if row.case in ("tsd", "memory"):
        return []
    if name == "mpich":
        return [] if is_unfair_to_mpich(row) else [_mpich(build, row)]
    entries = [_open_mpi(name, build, row, _binding(row))]
    if is_crowded(row) and row.case != "start":
        # Whether crowded ranks do better pinned or free depends on the case, so both compete.
        entries.append(_open_mpi(f"{name}/pinned", build, row, "core:overload-allowed"))
    return entries


def contestants_for(row: Row, names: list[str], build: Path) -> list[Contestant]:
    """List the ways in which the named libraries run the row."""
    return [entry for name in names for entry in _entries(name, build, row)]


def missing_part(name: str, build: Path) -> str | None:
    """Name a program that the contestant needs and that is not there."""
    if name in (FROND, "pthread"):
        needs = [str(build / "bin" / "frond"), str(build / "bench" / "bench-frond")]
    else:
        library = "mpich" if name == "mpich" else "openmpi"
        needs = [f"mpirun.{library}", str(build / "bench" / f"bench-{library}")]
    return next((program for program in needs if not shutil.which(program)), None)
