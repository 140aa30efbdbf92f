"""The files that a kernel's source includes. NVRTC neither lists them nor preprocesses alone."""

from __future__ import annotations

import codecs
import functools
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ._declarations import TOKEN, require_readable

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include\b[ \t]*(?:"(.+?)"|<(.+?)>|(\w))', re.MULTILINE)
DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
# From "#if 0" to the next conditional directive, if that ends it.
DISABLED = re.compile(
    r"^[ \t]*#[ \t]*if[ \t]+0[ \t]*$(?:\n(?![ \t]*#[ \t]*(?:if|el|endif)).*)*(?=\n[ \t]*#[ \t]*e)",
    re.MULTILINE,
)
FOR_OTHER_COMPILERS = re.compile(r"#ifndef __CUDACC_RTC__\n(?:#include.*\n)+")


def read_source(path: Path) -> str:
    data = path.read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def without_comments(text: str) -> str:
    """Return the text with its continued lines joined, and a space for each comment."""
    require_readable(text)
    joined = re.sub(r"\\\r?\n", "", text).replace("\r", "")
    return TOKEN.sub(lambda match: " " if match["comment"] else match[0], joined)


def without_directives(code: str) -> str:
    return DIRECTIVE.sub("", DISABLED.sub("", code))


def included_files(text: str, folders: Sequence[str]) -> dict[Path, str]:
    """Return the text of each file in `folders` that may be included, whatever an `#if` says."""
    found: dict[Path, str] = {}
    seen: set[Path] = set()
    pending: list[tuple[str, list[Path]]] = [(text, [])]
    for includer, own_folder in pending:
        for quoted, angled, _ in INCLUDE.findall(includer):
            searched = [*(own_folder if quoted else []), *map(Path, folders)]
            candidates = (folder / (quoted or angled) for folder in searched)
            path = next(filter(os.path.isfile, candidates), None)
            if path and path.resolve() not in seen:
                seen.add(path.resolve())
                found[path] = read_source(path)
                pending.append((found[path], [path.parent]))
    return found


@functools.cache
def own_headers(names: frozenset[str], folder: str) -> list[Path]:
    """Return these headers of devspan's, and those that they include under NVRTC."""
    found = [Path(folder, name) for name in sorted(names) if Path(folder, name).is_file()]
    for path in found:
        text = FOR_OTHER_COMPILERS.sub("", read_source(path))
        included = (Path(folder, name) for name in re.findall(r'#include "(devspan/.+)"', text))
        found += [each for each in included if each not in found]
    return found


def has_computed_include(code: str, files: Mapping[Path, str]) -> bool:
    """Whether a macro names a file, which `included_files` then cannot know."""
    return any(macro for text in (code, *files.values()) for _, _, macro in INCLUDE.findall(text))
