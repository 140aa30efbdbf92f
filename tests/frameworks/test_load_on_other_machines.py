"""A build in other hands: other machines, other compilers, and none."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import devspan
from fake_gpus import environment_with
from pages import code_block

LOAD = '''
import devspan
source = """
void saxpy(float a, devspan::host_view<const float, 1> x, devspan::host_view<float, 1> y) {
  for (int i = 0; i < y.size(); ++i) y(i) += a * x(i);
}"""
lib = devspan.load_inline(source, {"saxpy": ["a", "x", "y"]}, arch="sm_90", extra_cuda_cflags=FLAGS)
'''


def run(code="", flags=(), check=True, cwd=None, **variables):
    """Load the function in a new process, and then run `code`."""
    command = [sys.executable, "-c", f"FLAGS = {flags!r}{LOAD}{code}"]
    given = {name: str(value) for name, value in {**os.environ, **variables}.items()}
    done = subprocess.run(command, env=given, cwd=cwd, capture_output=True, text=True)
    assert (done.returncode == 0) == check, done.stderr
    return done


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The variables of a machine that has made one build, with a compiler of its own."""
    root = tmp_path_factory.mktemp("image")
    variables = {
        "DEVSPAN_CACHE_DIR": root / "cache",
        "CXX": script(root / "g++", f'exec {shutil.which("g++")} "$@"'),
        "CPLUS_INCLUDE_PATH": root,
    }
    assert "compiling" in run(**variables).stderr
    return variables


def test_the_same_compiler_unpacked_again_finds_the_build(image, tmp_path):
    time.sleep(0.02)  # a tick of the file system's clock
    Path(shutil.copy(image["CXX"], tmp_path / "g++")).replace(image["CXX"])
    assert run(**image).stderr == ""


def test_a_copy_of_the_cache_loads_with_no_compiler_and_is_not_written(image, tmp_path):
    copy = shutil.copytree(image["DEVSPAN_CACHE_DIR"], tmp_path / "copy", copy_function=shutil.copy)
    before = {path: path.stat().st_ctime_ns for path in copy.rglob("*")}
    bare = {
        "DEVSPAN_CACHE_DIR": copy,
        "PATH": "",
        "CUDA_HOME": "",
        "CUDA_PATH": "",
        "cwd": tmp_path,
    }
    assert run("print(lib.saxpy.__name__)", **bare).stdout == "saxpy\n"
    assert "found no nvcc" in run(flags=["-DOTHER"], check=False, **bare).stderr
    assert {path: path.stat().st_ctime_ns for path in copy.rglob("*")} == before


def test_another_compiler_builds_anew_and_leaves_the_first_build(image, tmp_path):
    broken = script(tmp_path / "g++", "exit 1")
    assert "could not build" in run(check=False, **{**image, "CXX": broken}).stderr
    assert run(**image).stderr == ""


def test_two_builds_of_one_source_have_the_same_names(image):
    names = """
import jax, numpy
print(lib.__name__, devspan.torch.op(lib.saxpy))
print(jax.make_jaxpr(lambda x: devspan.jax.op(lib.saxpy)(2.0, x, x))(numpy.ones(1, "float32")))"""
    assert run(names).stdout == run(names, **image).stdout


def test_a_program_from_jax_export_runs_on_another_build(image, tmp_path):
    arrays = "import jax; x = y = jax.numpy.ones(2)\n"
    run(arrays + code_block("docs/frameworks.md", "python", "serialize()"), cwd=tmp_path, **image)
    loading = code_block("docs/frameworks.md", "python", "deserialize(")
    done = run(f"{arrays}{loading}print(y2.tolist())", flags=["-DOTHER"], cwd=tmp_path)
    assert done.stdout == "[3.0, 3.0]\n"


def test_the_module_does_not_hide_the_libraries_of_condas_python(image):
    """There, PyTorch needs a newer libstdc++ than the system's, which the compiler is from."""
    assert run("import torch; print(torch.ones(1).item())", **image).stdout == "1.0\n"


def test_native_code_is_kept_apart_for_each_kind_of_gpu(tmp_path):
    def folder_on(gpu):
        code = "import devspan; devspan.load_inline('', ['f'], extra_cuda_cflags=['-arch=native'])"
        variables = environment_with(gpu, None, tmp_path)
        command = [sys.executable, "-c", code]
        with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as build:
            announcement = build.stderr.readline()
            build.kill()
        return Path(announcement.partition(" into ")[2])

    assert folder_on("80") == folder_on("80") != folder_on("90")


def test_a_gpu_that_is_newer_than_nvcc_gets_ptx(tmp_path):
    source = "__global__ void kernel() {} void f() {}"
    code = f"import devspan; devspan.load_inline({source!r}, ['f'], verbose=True)"
    variables = environment_with("990", None, tmp_path)
    done = subprocess.run(
        [sys.executable, "-c", code], env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert ",code=compute_" in done.stderr


WITH_DEVICE_CODE = """
__device__ __noinline__ int helper() { return 1; }
__global__ void kernel(int* result) { *result = helper(); }
std::string shout(const std::string& text) { return std::string(text).append(1, '!'); }
"""


@pytest.mark.parametrize("setting", ["gcc", "a launcher", "relocatable code"])
def test_other_ways_to_compile(setting, monkeypatch, tmp_path):
    log = tmp_path / "log"
    if setting == "gcc":
        monkeypatch.setenv("NVCC_CCBIN", "gcc")
    if setting == "a launcher":
        launcher = script(tmp_path / "launcher", f'echo "$@" >>{log}; exec "$@"')
        monkeypatch.setenv("CXX", f"{launcher} g++")
    flags = ["-rdc=true"] if setting == "relocatable code" else []
    lib = devspan.load_inline(f"{WITH_DEVICE_CODE}// {setting}", ["shout"], extra_cuda_cflags=flags)
    assert lib.shout("hey") == "hey!"
    assert setting != "a launcher" or "module.cu" in log.read_text()
