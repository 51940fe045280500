"""The default thread count and memory limit follow the resources available to the process."""

import os
import resource
import sys

import pytest

from jtree.support import resources
from tests.helpers.networks import build_sprinkler
from tests.helpers.processes import read_process_memory, requires_memory_measurement, run_in_subprocess

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="requires Linux")


@pytest.fixture
def filesystem_root(tmp_path, monkeypatch):
    """An empty root directory for /proc and /sys, on a machine with 8 CPUs."""
    monkeypatch.setattr(resources, "FILESYSTEM_ROOT", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return tmp_path


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")


def get_default_limits():
    return build_sprinkler().compile().limits


def assert_default_limits(*, memory_limit, thread_count):
    limits = get_default_limits()
    assert (limits.memory_limit, limits.thread_count) == (memory_limit, thread_count)


def test_thread_count_defaults_to_process_cpu_count(filesystem_root):
    assert get_default_limits().thread_count == 8


@pytest.mark.parametrize(
    ("value", "expected"),
    [("2", 2), ("2,1", 2), (" 3 , 1 ", 3), ("2,", 2), ("64", 8), ("0", 8), ("-1", 8), ("", 8), ("two", 8), ("1.5", 8)],
)
def test_thread_count_follows_omp_num_threads(value, expected, filesystem_root, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert get_default_limits().thread_count == expected


def test_cgroup_v2_limits_of_an_ancestor_apply(filesystem_root):
    files = {
        "proc/self/cgroup": "0::/pod/job",
        "sys/fs/cgroup/pod/memory.max": "300000000",
        "sys/fs/cgroup/pod/cpu.max": "150000 100000",
        "sys/fs/cgroup/pod/job/memory.max": "max",
        "sys/fs/cgroup/pod/job/cpu.max": "max 100000",
    }
    write_files(filesystem_root, files)
    assert_default_limits(memory_limit=150_000_000, thread_count=2)


@pytest.mark.parametrize("controllers", ["cpu,cpuacct", "cpuacct,cpu"])
@pytest.mark.parametrize("mount_point", ["cpu,cpuacct", "cpuacct,cpu", "cpu"])
def test_cgroup_v1_limits_apply_in_any_controller_order(controllers, mount_point, filesystem_root):
    files = {
        "proc/self/cgroup": f"5:hugetlb,memory:/docker/job\n4:{controllers}:/docker/job\n3:cpuset:/\n0::/",
        "sys/fs/cgroup/memory,hugetlb/memory.limit_in_bytes": "300000000",
        f"sys/fs/cgroup/{mount_point}/cpu.cfs_quota_us": "150000",
        f"sys/fs/cgroup/{mount_point}/cpu.cfs_period_us": "100000",
        f"sys/fs/cgroup/{mount_point}/docker/job/cpu.cfs_quota_us": "-1",
        f"sys/fs/cgroup/{mount_point}/docker/job/cpu.cfs_period_us": "100000",
    }
    write_files(filesystem_root, files)
    assert_default_limits(memory_limit=150_000_000, thread_count=2)


def test_cgroup_v1_limits_apply_through_symlinks(filesystem_root):
    files = {
        "proc/self/cgroup": "4:cpuacct,memory,cpu:/job",
        "mnt/combined/job/memory.limit_in_bytes": "300000000",
        "mnt/combined/job/cpu.cfs_quota_us": "300000",
        "mnt/combined/job/cpu.cfs_period_us": "100000",
    }
    write_files(filesystem_root, files)
    (filesystem_root / "sys/fs/cgroup").mkdir(parents=True)
    for controller in ("cpu", "memory"):
        (filesystem_root / "sys/fs/cgroup" / controller).symlink_to(filesystem_root / "mnt/combined")
    assert_default_limits(memory_limit=150_000_000, thread_count=3)


def check_default_memory_limit():
    assert build_sprinkler().compile().memory_limit
    resource.setrlimit(resource.RLIMIT_AS, (read_process_memory("VmSize") + 100_000_000, resource.RLIM_INFINITY))
    # The allocator may map or unmap a few arenas between the two readings of the address space.
    assert 40_000_000 < build_sprinkler().compile().memory_limit < 55_000_000


@requires_memory_measurement
def test_memory_limit_follows_address_space_limit():
    run_in_subprocess(check_default_memory_limit)
