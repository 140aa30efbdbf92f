"""The cache's folder: where it is, who may write to it, and how builders share it."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

REMEDY = "set DEVSPAN_CACHE_DIR to a folder of your own"


def cache_root() -> Path:
    """Return the cache, and create it if need be."""
    named = os.environ.get("DEVSPAN_CACHE_DIR")
    try:
        root = Path(named or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "devspan"))
        root = root.expanduser()
    except RuntimeError:
        raise RuntimeError(f"devspan: found no home folder for the cache; {REMEDY}") from None
    is_for_all_users = named and os.geteuid() == 0  # as when an image is built
    make_folder(root, 0o755 if is_for_all_users else 0o700)
    return root.resolve()


def make_folder(folder: Path, mode: int) -> None:
    with explaining_failure():
        folder.mkdir(mode=mode, parents=True, exist_ok=True)
    require_trusted(folder)


@contextlib.contextmanager
def explaining_failure() -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise type(failure)(f"devspan: cannot write to the cache: {failure}; {REMEDY}") from None


def require_trusted(path: Path) -> None:
    """Code is loaded from the cache, so only this user and root may be able to change it."""
    status = path.stat()
    if status.st_uid not in (os.geteuid(), 0) or status.st_mode & 0o022:
        raise PermissionError(
            f"devspan: expected a cache that only you or root can write to, but others can write "
            f"to {path}; run chmod -R go-w on it if it is yours, or {REMEDY}"
        )


def publish(made: Path, destination: Path) -> None:
    """Move a file out of a scratch folder. A reader sees all of it, or what was there before."""
    made.chmod(made.stat().st_mode & ~0o022)
    made.replace(destination)


@contextlib.contextmanager
def try_locking(folder: Path) -> Iterator[None]:
    """Wait for other builders, if the file system can. That only saves building twice."""
    import fcntl  # not on Windows, where the rest of the package still works

    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):
            lock = os.open(folder / "lock", os.O_WRONLY | os.O_CREAT, 0o600)
            held.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX)
            held.callback(fcntl.flock, lock, fcntl.LOCK_UN)  # closing would not do after a fork
        yield


@contextlib.contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Make a folder to build in, and remove those of this machine's killed builds."""
    # A process's number means something only on its own machine, and in its own container.
    machine = f"{socket.gethostname()}-{os.stat('/proc/self/ns/pid').st_ino}"
    prefix = f"scratch-{zlib.crc32(machine.encode()):08x}-"
    for other in folder.glob(f"{prefix}*"):
        if not Path("/proc", other.name.split("-")[2]).exists():
            shutil.rmtree(other, ignore_errors=True)
    with explaining_failure():
        scratch = Path(tempfile.mkdtemp(prefix=f"{prefix}{os.getpid()}-", dir=folder))
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
