"""Finding the compilers and the GPUs. Nothing of devspan is compiled."""

import subprocess
import sys

import pytest

import devspan
from devspan._options import architecture_flags
from devspan._toolchain import Toolchain, find_nvcc
from fake_gpus import environment_with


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


@pytest.mark.parametrize(
    ("installed", "visible", "found"),
    [("61,90", None, ["61", "90"]), ("61,90", "1", ["90"]), ("75,90", "", []), ("90", "0", ["90"])],
)
def test_hidden_gpus_are_ignored_and_cuda_is_not_started(installed, visible, found, tmp_path):
    code = "import ctypes, devspan._gpus as gpus; print(*gpus.visible_gpus())\n"
    code += "assert not ctypes.CDLL('libcuda.so.1').is_initialised()"
    variables = environment_with(installed, visible, tmp_path)
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=variables, text=True).split()
        == found
    )


def test_a_gpu_that_nvcc_does_not_know_gets_ptx_or_is_left_out():
    tools = Toolchain()
    assert tools.flags_for_gpus(["20", "90", "95"]) == [
        "-gencode=arch=compute_90,code=sm_90",
        "-gencode=arch=compute_90,code=compute_90",
    ]
    with pytest.raises(RuntimeError, match="sm_20; set CUDA_HOME to an older"):
        tools.flags_for_gpus(["20"])
