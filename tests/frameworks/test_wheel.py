"""The installed package: all that can be checked without compiling."""

import importlib.metadata
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import devspan
from devspan._cache import Entry
from devspan._diagnostics import summarise
from devspan._toolchain import architecture_flags, find_nvcc


def python(*arguments):
    return subprocess.check_output([sys.executable, *arguments], text=True).strip()


def test_the_command_line_and_the_functions_agree():
    assert shlex.split(python("-m", "devspan", "--includes")) == [f"-I{devspan.get_include()}"]
    assert python("-m", "devspan", "--cmakedir") == devspan.get_cmake_dir()
    assert python("-m", "devspan", "--version") == importlib.metadata.version("devspan")
    assert Path(devspan.get_include(), "devspan/bundled/dlpack.h").is_file()
    assert Path(devspan.get_cmake_dir(), "devspan-config.cmake").is_file()
    assert Path(python("-m", "devspan", "--pkgconfigdir"), "devspan.pc").is_file()


def test_importing_it_imports_no_framework():
    loaded = python("-c", "import devspan, sys; print(*sys.modules)").split()
    assert not {"torch", "jax", "cupy", "numpy"} & set(loaded)


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"functions": []}, ValueError, "at least one function"),
        ({"functions": ["my-kernel"]}, ValueError, "expected a function's name"),
        ({"functions": ['f"); abort(']}, ValueError, "expected a function's name"),
        ({"functions": [len]}, ValueError, "expected a function's name"),
        ({"functions": {"f": ["a b"]}}, ValueError, "distinct Python identifiers"),
        ({"functions": {"f": ["lambda"]}}, ValueError, "distinct Python identifiers"),
        ({"functions": {"f": ["x", "x"]}}, ValueError, "distinct Python identifiers"),
        ({"functions": {"f": "xy"}}, ValueError, "a list of distinct"),
        ({"arch": "hopper"}, ValueError, "expected an arch such as"),
        ({"extra_cuda_cflags": "-O3"}, TypeError, "expected a list as extra_cuda_cflags"),
        ({"extra_include_paths": ["/a/$b"]}, ValueError, "cannot take a path with '\\$'"),
        ({"source": Path("kernel.cu")}, TypeError, "use devspan.load$"),
    ],
)
def test_a_bad_request_is_refused_with_nothing_built(options, kind, message, tmp_path, monkeypatch):
    monkeypatch.setenv("DEVSPAN_CACHE_DIR", str(tmp_path))
    with pytest.raises(kind, match=message):
        devspan.load_inline(**{"source": "void f() {}", "functions": ["f"], **options})
    assert not list(tmp_path.iterdir())


def test_load_refuses_what_is_no_file():
    with pytest.raises(FileNotFoundError, match=r"use devspan\.load_inline"):
        devspan.load("void f() {}", ["f"])


def test_architectures_may_be_spelled_in_any_of_the_usual_ways():
    assert architecture_flags(["sm_80", "8.0", "90a", "12.0"]) == [
        f"-gencode=arch=compute_{name},code=sm_{name}" for name in ("120", "80", "90a")
    ]


def test_nvcc_is_found_in_each_place_and_its_absence_names_the_fix(tmp_path, monkeypatch):
    places = [tmp_path / name / "bin/nvcc" for name in ("home", "path", "nvidia/cu13")]
    for place in places:
        place.parent.mkdir(parents=True)
        place.touch(mode=0o700)
    monkeypatch.delenv("CUDA_PATH", raising=False)
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(places[1].parent))
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    for place in places:
        assert find_nvcc() == str(place)
        place.unlink()
    with pytest.raises(RuntimeError, match=r"pip install 'devspan\[nvcc\]'"):
        find_nvcc()


def test_a_missing_host_compiler_names_the_fix(monkeypatch):
    monkeypatch.setenv("NVCC_CCBIN", "no-such-compiler")
    with pytest.raises(RuntimeError, match=r"install g\+\+"):
        devspan.load_inline("void f() {}", ["f"])


def test_an_error_in_a_template_is_shown_at_the_line_that_used_it():
    log = (
        "lib.hpp(7): warning #177-D: unused\n"
        '          detected during instantiation of "g" at line 1 of mine.cu\n'
        "lib.hpp: In instantiation of 'void f(T)':\n"
        "mine.cu:4:2:   required from here\n"
        "lib.hpp:9:1: error: static assertion failed\n"
    )
    assert summarise(log, lambda file, line: f"line {line}" if file == "mine.cu" else None) == [
        "line 4: error: static assertion failed"
    ]


class Copier:
    """A builder whose product is a copy of one file."""

    def __init__(self, source):
        self.source, self.builds, self.meanwhile = source, 0, lambda: None
        source.write_text("first")

    def __call__(self, scratch):
        self.builds += 1
        text = self.source.read_text()
        self.meanwhile()
        (scratch / "copy.txt").write_text(text)
        return scratch / "copy.txt", [str(self.source)]


@pytest.fixture
def copier(tmp_path, monkeypatch):
    monkeypatch.delenv("DEVSPAN_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return Copier(tmp_path / "input")


def test_the_cache_goes_by_contents_and_not_by_dates(copier):
    first = Entry("recipe").get(copier)
    os.utime(copier.source, (1, 1))
    assert (Entry("recipe").get(copier), copier.builds) == (first, 1)
    copier.source.write_text("other")
    os.utime(copier.source, (1, 1))
    assert Entry("recipe").get(copier).read_text() == "other"
    assert first.read_text() == "first"  # another process may be about to load it


def test_an_edit_made_during_a_build_is_noticed(copier):
    def edit():
        began = copier.source.stat().st_ctime_ns
        for _ in range(2):  # until the file system's clock has surely passed the build's start
            while copier.source.stat().st_ctime_ns == began:
                copier.source.write_text("edited")
            began = copier.source.stat().st_ctime_ns

    copier.meanwhile = edit
    assert Entry("recipe").get(copier).read_text() == "first"
    copier.meanwhile = lambda: None
    assert Entry("recipe").get(copier).read_text() == "edited"


@pytest.mark.parametrize("damaged", ["manifest.json", "*.txt"])
def test_a_damaged_entry_is_rebuilt(copier, damaged):
    (file,) = Entry("recipe").get(copier).parent.glob(damaged)
    file.write_text("{")
    assert (Entry("recipe").get(copier).read_text(), copier.builds) == ("first", 2)


def test_the_cache_is_private(copier, tmp_path):
    root = Entry("recipe").get(copier).parents[1]
    assert (root, root.stat().st_mode & 0o777) == (tmp_path / "devspan", 0o700)
    root.chmod(0o777)
    with pytest.raises(PermissionError, match="others can write"):
        Entry("recipe")
