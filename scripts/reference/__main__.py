"""Writes docs/reference.md from the declarations' comments. Needs Doxygen on the PATH.

    python3 scripts/reference [--check]

It fails if a public declaration has no contract, or shows a private name. With --check it writes
nothing, and also fails if the page is out of date.
"""

from __future__ import annotations

import argparse
import difflib
import sys
from pathlib import Path

import headers
import package
from entry import Entry, as_blocks, faults_of, link_to

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/reference.md"

INTRODUCTION = """\
<!-- Written by scripts/reference from the declarations' comments. Edit those, not this page. -->
# Reference

Every public name, with its signature and its contract. The C++ names are in `namespace devspan`.
To learn the library, start with the [tutorial](tutorial.md).

Signatures leave out `[[nodiscard]]`, `__host__ __device__`, and the constraints that choose among
overloads, which the contracts give in words. To "throw `overlap`" is to throw a `devspan::error`
with that [code](#errc)."""

# A section's title, what to include for it, and the files that it lists, in order.
SECTIONS = [
    ("Basics", "devspan.hpp", "core/config core/error driver/cuda_error"),
    ("Shapes and strides", "devspan.hpp", "core/dims core/any_dims core/strides"),
    ("Element types", "devspan.hpp", "core/dtype core/number views/visit"),
    (
        "Views",
        "devspan.hpp",
        "views/typed_views views/view_base views/any_view_class views/disjoint",
    ),
    ("Making views", "devspan.hpp", "border/make_view border/make_any_view border/locate"),
    ("Addresses", "devspan.hpp", "driver/address driver/pointer core/placement"),
    ("Arrays", "devspan.hpp", "memory/array memory/array_base memory/reclaim"),
    (
        "Streams and launches",
        "devspan.hpp",
        "core/stream_ref launch/launch launch/launch_config launch/launch_scope driver/context",
    ),
    ("Inside a kernel", "devspan.hpp", "kernel/indices kernel/atomics"),
    ("DLPack", "dlpack.hpp", "dlpack/import dlpack/export dlpack/tensor"),
    ("mdspan", "mdspan.hpp", "mdspan"),
    (
        "Elementwise algorithms",
        "algorithms.hpp",
        "algorithms/transform views/updated_output views/axis_index algorithms/fill "
        "algorithms/copy algorithms/convert algorithms/axpy",
    ),
    (
        "Reductions",
        "reductions.hpp",
        "core/along algorithms/transform_reduce algorithms/sum algorithms/nrm2 "
        "algorithms/extremes algorithms/arg_extremes",
    ),
    ("Rows", "rows.hpp", "algorithms/transform_rows views/summed_output engine/rows/row"),
    ("Binding with nanobind", "nanobind.hpp", "python/def_nanobind nanobind"),
    ("Binding with pybind11", "pybind11.hpp", "python/def_pybind11 pybind11"),
    (
        "With either binder",
        "nanobind.hpp pybind11.hpp",
        "python/annotations python/detached python/services",
    ),
    ("Results for Python", "nanobind.hpp pybind11.hpp", "python/empty"),
    ("XLA", "xla.hpp", "xla"),
]


def unplaced(entries: list[Entry]) -> list[str]:
    listed = {f"{stem}.hpp" for _, _, stems in SECTIONS for stem in stems.split()}
    return [
        f"{entry.file}:{entry.line}: {entry.name} is in no section; add its file to SECTIONS"
        for entry in entries
        if entry.file not in listed
    ]


def page_of(cpp: list[Entry], python: list[Entry]) -> str:
    titles = [title for title, _, _ in SECTIONS] + ["The Python package"]
    blocks = [INTRODUCTION, "\n".join(f"- {link_to(title)}" for title in titles)]
    for title, header, stems in SECTIONS:
        includes = " or ".join(f"`<devspan/{name}>`" for name in header.split())
        blocks += [f"## {title}", f"In {includes}."]
        for stem in stems.split():
            in_file = [entry for entry in cpp if entry.file == f"{stem}.hpp"]
            blocks += as_blocks(sorted(in_file, key=lambda entry: entry.line), "c++")
    blocks += [f"## {titles[-1]}", "`devspan.__version__` is the release of the headers."]
    return "\n\n".join(blocks + as_blocks(python, "python")) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    only_checks = parser.parse_args().check

    cpp, python = headers.public_entries(ROOT), package.public_entries(ROOT)
    faults = faults_of(cpp + python) + unplaced(cpp)
    page = page_of(cpp, python)
    if only_checks and page != (published := PAGE.read_text("utf-8")):
        faults += difflib.unified_diff(published.splitlines(), page.splitlines(), lineterm="")
        faults.append("docs/reference.md is out of date; run python3 scripts/reference")
    if faults:
        print("\n".join(faults), file=sys.stderr)
        return 1
    if not only_checks:
        PAGE.write_text(page, "utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
