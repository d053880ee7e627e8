"""Whether other machines may be writing to the same place, which SQLite does not survive."""

import os
import re
from pathlib import Path

LAUNCHED = "RAREFIND_JOB"  # Set in every job that `rarefind launch` writes.
_JOB_VARIABLES = (LAUNCHED, "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID")
_NETWORK_FILE_SYSTEM = re.compile(
    "nfs|cifs|smb|lustre|gpfs|beegfs|ceph|gluster|panfs|weka|pvfs|orangefs|ocfs|gfs2|daos|^afs"
    "|afpfs|dav|sshfs|s3fs|gcsfuse|blobfuse|juicefs|rclone"
)


def in_a_cluster_job() -> bool:
    return any(os.environ.get(name) for name in _JOB_VARIABLES)


def network_file_system(path: Path) -> str | None:
    """The kind, such as `nfs4`, if the path is on one. It need not exist yet."""
    import psutil

    kinds = {Path(disk.mountpoint): disk.fstype for disk in psutil.disk_partitions(all=True)}
    place = path.resolve()
    kind = next((kinds[folder] for folder in (place, *place.parents) if folder in kinds), "")
    return kind if _NETWORK_FILE_SYSTEM.search(kind) else None
