"""Built files, kept until something that they were made from changes.

An entry is a folder named after the hash of its recipe. Its manifest names the product, and every
file that was read to make it. A build works in a scratch folder, under a lock that dies with its
process, and the manifest is replaced last: so a killed build leaves nothing that is ever used.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

# Takes a scratch folder. Returns the product, which it made there, and the files that it read.
Builder = Callable[[Path], tuple[Path, Iterable[str]]]


def cache_root() -> Path:
    """Create the cache if need be. Code is loaded from it, so nobody else may write to it."""
    shared = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    root = Path(os.environ.get("DEVSPAN_CACHE_DIR") or Path(shared, "devspan")).expanduser()
    remedy = "set DEVSPAN_CACHE_DIR to a folder of your own"
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as failure:
        raise type(failure)(f"devspan: cannot make the cache: {failure}; {remedy}") from None
    status = root.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(
            f"devspan: expected a cache that only you can write to, but others can write to "
            f"{root}; run chmod 700 on it, or {remedy}"
        )
    return root.resolve()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def stamp(path: str) -> list[int]:
    """Return what changes whenever a file does, and is cheap to ask."""
    status = os.stat(path)
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def is_unchanged(path: str, old_stamp: list[int], old_digest: str) -> bool:
    return stamp(path) == old_stamp or digest(Path(path).read_bytes()) == old_digest


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    import fcntl  # not on Windows, where the rest of the package still works

    with open(path, "wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # closing would not do, had another thread forked


class Entry:
    """The cache's folder for one recipe, which is anything that JSON can hold."""

    def __init__(self, recipe: object) -> None:
        self.folder = cache_root() / digest(json.dumps(recipe).encode())
        self.manifest = self.folder / "manifest.json"

    def find(self) -> Path | None:
        """Return the product, unless it is missing, damaged or out of date."""
        try:
            manifest = json.loads(self.manifest.read_bytes())
            product: Path = self.folder / manifest["product"]
            is_whole = product.stat().st_size == manifest["size"]
            is_current = all(is_unchanged(*known) for known in manifest["inputs"])
        except (OSError, ValueError, KeyError, TypeError):
            return None
        return product if is_whole and is_current else None

    def get(self, build: Builder) -> Path:
        """Return the product. Of the threads and processes that miss it at once, one builds it."""
        if product := self.find():
            return product
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with locked(self.folder / "lock"):
            if product := self.find():
                return product
            for abandoned in self.folder.glob("scratch-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            scratch = Path(tempfile.mkdtemp(prefix="scratch-", dir=self.folder))
            try:
                return self.make(build, scratch)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def make(self, build: Builder, scratch: Path) -> Path:
        began = scratch.stat().st_ctime_ns
        made, read = build(scratch)
        inputs = []
        for path in sorted(set(read)):
            if self.folder in Path(path).parents:  # written from the recipe
                continue
            contents = digest(Path(path).read_bytes())
            now = stamp(path)
            # The compiler may have missed an edit made during the build, so that matches nothing.
            was_edited = began < now[2] <= made.stat().st_ctime_ns
            inputs.append((path, [], "") if was_edited else (path, now, contents))

        # A process cannot load a new library from a path that it has already loaded.
        product = self.folder / (digest(made.read_bytes()) + made.suffix)
        made.replace(product)
        manifest = {"product": product.name, "size": product.stat().st_size, "inputs": inputs}
        (scratch / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
        (scratch / "manifest.json").replace(self.manifest)
        return product
