"""Environments in which a process meets a failing disk, or takes its disk for a shared one."""

import os
import re

from standin import nvml

LIBRARY = nvml.LIBRARY.parent.parent / "libdisk_standin.so"

# What statfs gives, as GNU coreutils' stat names them.
SHARED_TYPES = {
    "nfs": 0x6969,
    "lustre": 0x0BD00BD0,
    "gpfs": 0x47504653,
    "fhgfs": 0x19830326,
    "ceph": 0x00C36400,
    "fuse": 0x65735546,
    "smb2": 0xFE534D42,
}
TYPES = SHARED_TYPES | {"xfs": 0x58465342}


def environment(kind="xfs", *, kills_at=0, full_from=0, counts=False):
    """The calls that change a disk are numbered from 1."""
    return {
        "LD_PRELOAD": str(LIBRARY),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "DISK_TYPE": str(TYPES[kind]),
        "DISK_KILLS_AT": str(kills_at),
        "DISK_FULL_FROM": str(full_from),
        "DISK_COUNTS": str(int(counts)),
    }


def calls_of(done):
    """Of a process that was told to count them."""
    return int(re.search(r"^calls: (\d+)$", done.stderr, re.MULTILINE)[1])
