"""load_inline and load, with a real compiler."""

import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import numpy as np
import pytest

import devspan

# Prints what its function returns. No cache has seen the source before.
LOAD = f"""
import devspan
source = "int answer() {{ return 42; }}  // {uuid.uuid4()}"
print(devspan.load_inline(source, ["answer"], verbose=True).answer())
"""


def start_load():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", LOAD], start_new_session=True, **pipes)


def test_after_a_killed_build_eight_processes_compile_once(cache):
    with start_load() as killed:
        folder = Path(killed.stderr.readline().strip().partition(" into ")[2])
        while "module.cu" not in killed.stderr.readline():
            assert killed.poll() is None
        os.killpg(killed.pid, signal.SIGKILL)
    assert folder.parent == Path(cache).resolve()
    assert list(folder.glob("scratch-*"))

    outputs = [process.communicate() for process in [start_load() for _ in range(8)]]
    assert [out for out, _ in outputs] == ["42\n"] * 8, outputs
    assert sorted(errors.count("module.cu") for _, errors in outputs) == [0] * 7 + [1]
    assert not list(folder.glob("scratch-*"))


def test_load_takes_files_and_options_and_notices_an_edited_include(tmp_path, capfd):
    folder = tmp_path / "my kernels #1 (é)"
    (folder / "more headers").mkdir(parents=True)
    header = folder / "more headers/step size.h"
    header.write_text("constexpr int step = 1;\n")
    (folder / "first.cu").write_text('#include "step size.h"\n#define N (step * FACTOR)\n')
    (folder / "second.cu").write_text("""
        extern "C" int linked();
        namespace mine {
        template <class T> void add(devspan::host_view<T, 0> y) { y() += N + linked(); }
        }""")
    (folder / "linked.c").write_text("int linked(void) { return 100; }")
    subprocess.run(["gcc", "-fPIC", "-c", "linked.c"], cwd=folder, check=True)

    def load():
        return devspan.load(
            [folder / "first.cu", folder / "second.cu"],
            {"mine::add<float>": ["y"], "mine::add<std::int8_t>": ["y"]},
            extra_include_paths=[header.parent],
            extra_cuda_cflags=["-DFACTOR=2"],
            extra_ldflags=[str(folder / "linked.o")],
        )

    def added(library, dtype):
        y = np.zeros((), dtype)
        library.add(y=y)
        return y

    first = load()
    assert "devspan: compiling add" in capfd.readouterr().err
    assert added(first, "float32") == added(first, "int8") == 102
    assert load() is first
    assert capfd.readouterr().err == ""
    header.write_text("constexpr int step = 3;\n")
    assert (added(load(), "int8"), added(first, "int8")) == (106, 102)


def summary_of_failure(source, functions):
    with pytest.raises(RuntimeError) as failure:
        devspan.load_inline(source, functions)
    return str(failure.value).partition("\n\n")[0].splitlines()


def test_a_compile_error_shows_the_lines_of_the_source_first():
    assert summary_of_failure("void f() {\n  undefined_name();\n}", ["f", "missing"]) == [
        "devspan: could not build f, missing",
        'source:2: error: identifier "undefined_name" is undefined',
        """functions['missing']: error: identifier "missing" is undefined""",
    ]


def test_an_error_inside_devspan_is_shown_at_the_line_that_led_to_it():
    source = "void f(devspan::host_view<const float, 1> x) {\n  devspan::fill(x, 1.0F);\n}"
    assert summary_of_failure(source, ["f"])[1].startswith("source:2: error: static assertion")


@pytest.mark.parametrize("name", ["plain", "generic<float>"])
def test_a_kernel_cannot_be_bound_and_the_error_says_how_to_launch_it(name):
    source = """
        __global__ void plain(devspan::device_span<float> y) {}
        template <class T> __global__ void generic(T* y) {}"""
    (error,) = summary_of_failure(source, [name])[1:]
    assert error.startswith(f"functions[{name!r}]") and "devspan::launch(kernel" in error


def test_generated_source_may_name_a_file_that_does_not_exist():
    source = '#line 1 "template.cu.jinja"\nint answer() { return ANSWER; }'
    assert summary_of_failure(source, ["answer"])[1].startswith("template.cu.jinja:1: error")
    assert devspan.load_inline(source.replace("ANSWER", "42"), ["answer"]).answer() == 42


@pytest.mark.parametrize("flags", [["-L", "libs", "-lfoo"], ["-Wl,-Llibs", "-l:libfoo.a"]])
def test_a_changed_archive_is_linked_again(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("libs").mkdir()
    source = 'extern "C" int foo();\nint answer() { return foo(); }'
    for value in (1, 2):
        Path("foo.c").write_text(f"int foo(void) {{ return {value}; }}")
        subprocess.run("gcc -fPIC -c foo.c && ar rcs libs/libfoo.a foo.o", shell=True, check=True)
        assert devspan.load_inline(source, ["answer"], extra_ldflags=flags).answer() == value
