"""What the libraries export, and what their kernels promise. Needs no GPU."""

import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

FOLDER = Path(os.environ["NEIGHBOUR_DIR"])
# A mangled name that begins in namespace devspan: a function, a variable, a local static, a guard.
OURS = re.compile(r"_Z(GV)?Z?N[KORV]*7devspan")


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def symbols(library, *options):
    lines = output("nm", "--defined-only", *options, library).splitlines()
    return {name: kind for _, kind, name in map(str.split, lines)}


def users_of_state(library):
    """Every function from which the CUDA runtime or one of devspan's variables can be reached."""
    users, function = defaultdict(set), None
    for line in output("objdump", "--disassemble", "--no-show-raw-insn", library).splitlines():
        if found := re.search(r"<([^>+@]+)[^>]*>(:?)$", line):
            if found[2]:
                function = found[1]
            else:
                users[found[1]].add(function)
    pending = [
        name
        for name, kind in symbols(library).items()
        if re.match(r"(__)?cuda[A-Z]", name) or (kind in "bBdDuV" and OURS.match(name))
    ]
    reached = set(pending)
    while pending:
        fresh = users[pending.pop()] - reached
        reached |= fresh
        pending += fresh
    return reached


@pytest.fixture(params=["plain", "older"], ids=["-O0", "-O3"])
def library(request):
    return FOLDER / f"libneighbour_{request.param}.so"


def test_no_variable_is_exported(library):
    exported = symbols(library, "--dynamic")
    assert [name for name, kind in exported.items() if OURS.match(name) and kind not in "TW"] == []


def test_no_exported_function_reaches_state_or_the_runtime(library):
    shared = users_of_state(library) & symbols(library, "--dynamic").keys()
    assert any("5clear" in name for name in shared), "the library's own function was not traced"
    assert sorted(name for name in shared if OURS.match(name)) == []


def test_no_kernel_is_exported(library):
    kernels = re.compile("4walk|13reduce_blocks")
    assert any(map(kernels.search, symbols(library)))
    assert not any(map(kernels.search, symbols(library, "--dynamic")))


def test_the_users_own_templates_are_exported(library):
    assert sum("7size_of" in name for name in symbols(library, "--dynamic")) == 2


def test_the_namespace_follows_the_version(library):
    namespaces = set(re.findall(r"devspan::(v\w+)::", output("nm", "--demangle", library)))
    assert namespaces == {"v" + os.environ["DEVSPAN_VERSION"].replace(".", "_")}


@pytest.mark.parametrize(("architecture", "waits"), [(80, False), (90, True)])
def test_a_kernels_bound_is_exact_only_if_it_waits(architecture, waits, tmp_path):
    source = tmp_path / "kernels.cu"
    source.write_text(
        "#include <devspan/reductions.hpp>\n#include <devspan/algorithms.hpp>\n"
        "float f(devspan::device_span<float> y) { return devspan::fill(y, 1), devspan::sum(y); }"
    )
    include = Path(__file__).parents[2] / "include"
    ptx = tmp_path / "kernels.ptx"
    options = ["-std=c++17", "-ptx", f"-arch=compute_{architecture}", f"-I{include}"]
    output(os.environ["CUDACXX"], *options, source, "-o", ptx)
    kernels = ptx.read_text().split(".entry ")[1:]
    assert len(kernels) > 4
    for kernel in kernels:
        bound = int(re.search(r"\.maxntid (\d+)", kernel)[1])
        is_exact = bound % 64 == 0  # every block is a whole number of pairs of warps
        assert ("griddepcontrol.wait" in kernel, is_exact) == (waits, waits)
