"""Built files, kept until the content of something that they were made from changes.

An entry is a folder named after the hash of its recipe. Its manifest lists one build for each set
of tools: the product, and the hash of every file that was read to make it. A build works in a
scratch folder and replaces the manifest last. So nothing half made is ever used, whether a build is
killed or several run at once.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Protocol

from ._cache_folder import (
    cache_root,
    make_folder,
    publish,
    require_trusted,
    scratch_in,
    try_locking,
)

# Takes a scratch folder. Returns the product, which it made there, and the files that it read.
Builder = Callable[[Path], tuple[Path, Iterable[str]]]


class Tools(Protocol):
    """What makes a product, and need not be there to load it."""

    identity: str

    def owns(self, path: str) -> bool:
        """Whether a file, such as a system header, comes with the tools."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def digest_of_json(value: object) -> str:
    return digest(json.dumps(value).encode())


def digest_of_file(path: str | Path) -> str | None:
    """Return None for a file that cannot be read, such as one that only a #line names."""
    try:
        return digest(Path(path).read_bytes())
    except OSError:
        return None


def identity_of(product: Path) -> str:
    """Return a hash that two builds share if they were made from the same contents."""
    return product.stem.partition("-")[0]


class Entry:
    """The cache's folder for one recipe.

    Args:
        recipe: What to make, as anything that JSON can hold.
        paths: The rest of the recipe: where its files are. It has no part in `identity_of`.
        tools: Those that are installed, if any.
    """

    def __init__(self, recipe: object, paths: object = None, tools: Tools | None = None) -> None:
        self.recipe = recipe
        self.tools = tools
        self.tools_identity = tools and tools.identity
        self.folder = cache_root() / digest_of_json([recipe, paths])
        self.manifest = self.folder / "manifest.json"

    def find(self) -> Path | None:
        """Return the product, unless it is missing, damaged or out of date. It writes nothing."""
        for build in self.read_manifest():
            product: Path = self.folder / build["product"]
            if self.is_current(build) and digest_of_file(product) == build["digest"]:
                for path in (self.folder, self.manifest, product):
                    require_trusted(path)
                return product
        return None

    def get(self, builder: Builder) -> Path:
        """Return the product. Of the threads and processes that miss it at once, one builds it."""
        if product := self.find():
            return product
        make_folder(self.folder, 0o755)
        with try_locking(self.folder):
            if product := self.find():
                return product
            with scratch_in(self.folder) as scratch:
                return self.make(builder, scratch)

    def read_manifest(self) -> list[dict[str, Any]]:
        try:
            manifest = json.loads(self.manifest.read_bytes())
            is_whole = digest_of_json(manifest["builds"]) == manifest["digest"]
        except (OSError, ValueError, KeyError, TypeError):
            return []
        return list(manifest["builds"]) if is_whole else []

    def is_current(self, build: dict[str, Any]) -> bool:
        if self.tools is None:
            # A deployment may also leave out the headers and archives that only a build reads.
            return all(digest_of_file(path) in (old, None) for path, old in build["inputs"].items())
        inputs = {**build["inputs"], **build["system_inputs"]}
        return build["tools"] == self.tools_identity and all(
            digest_of_file(path) == old for path, old in inputs.items()
        )

    def make(self, builder: Builder, scratch: Path) -> Path:
        began = clock_of(scratch)
        made, read = builder(scratch)
        made_digest = digest(made.read_bytes())
        from_recipe = f"{self.folder}{os.sep}"
        inputs = {path: digest_of_file(path) for path in read if not path.startswith(from_recipe)}
        # The compiler may have missed an edit made since it began, so such a file matches nothing.
        changed = {path: os.stat(path).st_ctime_ns for path in inputs if os.path.exists(path)}
        ended = clock_of(scratch)
        for path, time in changed.items():
            if began < time <= ended:
                inputs[path] = f"edited while building {made_digest}"

        system = {path: inputs[path] for path in inputs if self.tools and self.tools.owns(path)}
        identity = digest_of_json([self.recipe, list(inputs.values())])
        product = self.folder / f"{identity}-{made_digest}{made.suffix}"
        build = {
            "tools": self.tools_identity,
            "product": product.name,
            "digest": made_digest,
            "inputs": {path: inputs[path] for path in inputs if path not in system},
            "system_inputs": system,
        }
        publish(made, product)
        others = [each for each in self.read_manifest() if each["tools"] != self.tools_identity]
        manifest = {"builds": [build, *others], "digest": digest_of_json([build, *others])}
        (scratch / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
        publish(scratch / "manifest.json", self.manifest)
        return product


def clock_of(folder: Path) -> int:
    """Return the time by the file system's clock, which on a network is not this machine's."""
    os.utime(folder)
    return folder.stat().st_ctime_ns
