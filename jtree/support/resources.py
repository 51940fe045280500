"""The CPUs and memory available to this process."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

FILESYSTEM_ROOT = Path("/")


class Limits(NamedTuple):
    """What one job may use."""

    memory_limit: int  # bytes
    work_limit: float  # multiply-adds
    thread_count: int


def get_usable_cpu_count() -> int:
    """Return the smallest of the affinity mask's size, the cgroup CPU quotas and OMP_NUM_THREADS."""
    limits = [os.process_cpu_count() or 1, *_read_cpu_quotas(FILESYSTEM_ROOT)]
    # joblib and Dask set this in their workers, to prevent oversubscription. It lists a count for each nesting level.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal():
        limits.append(int(outermost))
    return min(limit for limit in limits if limit > 0)


def get_default_memory_limit() -> int:
    """Return half of the smallest of physical memory, the cgroup limits and the free address space, in bytes."""
    import resource

    page_size = os.sysconf("SC_PAGE_SIZE")
    limits = [page_size * os.sysconf("SC_PHYS_PAGES"), *_read_memory_limits(FILESYSTEM_ROOT)]
    if (address_space_limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        mapped_page_count = sum(_read_integers(FILESYSTEM_ROOT / "proc/self/statm")[:1])
        limits.append(address_space_limit - page_size * mapped_page_count)
    return max(min(limits) // 2, 1)


@cache
def _read_memory_limits(root: Path) -> list[int]:
    return [
        limit
        for directory in _find_cgroup_directories(root, "memory")
        for file_name in ("memory.max", "memory.limit_in_bytes")
        for limit in _read_integers(directory / file_name)
    ]


@cache
def _read_cpu_quotas(root: Path) -> list[int]:
    """Return each cgroup's quota in CPUs, rounded up."""
    quotas_and_periods = [
        _read_integers(directory / "cpu.max")
        or _read_integers(directory / "cpu.cfs_quota_us") + _read_integers(directory / "cpu.cfs_period_us")
        for directory in _find_cgroup_directories(root, "cpu")
    ]
    return [-(-pair[0] // pair[1]) for pair in quotas_and_periods if len(pair) == 2]


def _find_cgroup_directories(root: Path, controller: str) -> list[Path]:
    """Return the directories of this process's cgroups and their ancestors, for cgroup v1 and v2."""
    base = root / "sys/fs/cgroup"
    directories = []
    for line in _read_kernel_file(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            mount_points = [base]
        elif controller in controllers.split(","):
            # A v1 mount point names its controllers in any order, or only one of them.
            mount_points = [entry for entry in base.glob("*") if controller in entry.name.split(",")]
        else:
            continue
        cgroup = Path(path.lstrip("/"))
        directories += [mount_point / level for mount_point in mount_points for level in (cgroup, *cgroup.parents)]
    return directories


def _read_integers(path: Path) -> list[int]:
    """Return the non-negative integers in a kernel file. This omits "max" and -1, which mean unlimited."""
    return [int(token) for token in _read_kernel_file(path).split() if token.isdecimal()]


def _read_kernel_file(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
