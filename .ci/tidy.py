"""Runs clang-tidy on every C++ source file, with the flags that CMake gave it."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MUST_NOT_COMPILE = {
    f"tests/compile/{name}"
    for name in ("misuses.cpp", "python_misuses.cpp", "swapped_misuses.cpp", "host_functor.cu")
}


def flags_of(entry: dict[str, str]) -> list[str]:
    """Keep the include paths and macros, which is all that clang needs of nvcc's or g++'s flags."""
    words = shlex.split(entry["command"])
    if "--options-file" in words:
        listed = Path(entry["directory"], words[words.index("--options-file") + 1])
        words += shlex.split(listed.read_text())
    flags = ["-std=c++17"]
    for word, following in zip(words, [*words[1:], ""]):
        if word.startswith(("-I", "-D")):
            flags.append(word)
        elif word.startswith("-isystem"):
            flags += ["-isystem", word.partition("=")[2] or following]
    if entry["file"].endswith(".cu"):
        toolkit = Path(words[0]).resolve().parents[1]
        flags += ["-isystem", f"{toolkit}/include/cccl"]
        flags += [
            "-xcuda",
            "--cuda-host-only",
            f"--cuda-path={toolkit}",
            "-Wno-unknown-cuda-version",
        ]
    return flags


def main() -> int:
    database = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    entries = {entry["file"]: entry for entry in database}
    tracked = subprocess.check_output(["git", "ls-files", "*.cpp", "*.cu"], cwd=ROOT, text=True)
    sources = sys.argv[2:] or sorted(set(tracked.split()) - MUST_NOT_COMPILE)

    def fails(source: str) -> bool:
        command = ["clang-tidy", "--quiet", source, "--", *flags_of(entries[str(ROOT / source)])]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout, done.stderr, flush=True)
        return done.returncode != 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = sum(pool.map(fails, sources))
    print(f"clang-tidy: {len(sources)} files, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
