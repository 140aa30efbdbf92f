"""Finds a request's library in the cache, or has it built there."""

from __future__ import annotations

import os
import re
import sysconfig
from pathlib import Path

from ._build import Build, Request, require_plain
from ._cache import Entry
from ._files import get_include
from ._gpus import visible_gpus
from ._toolchain import MissingToolError, Toolchain

# nvcc takes flags from these too.
FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
ARCHITECTURE_OPTIONS = ("-arch", "--gpu-architecture", "-gencode", "--generate-code")

# These decide what is compiled, and with which flags.
GENERATORS = ("_build.py", "_declarations.py", "_overloads.py", "_source.py", "_template_source.py")


def processor_features() -> list[str]:
    return re.findall(r"^(?:flags|Features).*", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[:1]


def find_library(request: Request, *, verbose: bool) -> Path:
    """Return the request's library, which needs no compiler if it is in the cache."""
    import nanobind

    nanobind_root = Path(nanobind.include_dir()).parent
    for path in (get_include(), str(nanobind_root), *request.paths, *request.include_paths):
        require_plain(path)

    flags = [*request.cuda_flags, *(os.environ.get(name, "") for name in FLAG_VARIABLES)]
    words = " ".join(flags).split()
    has_chosen = any(word.startswith(ARCHITECTURE_OPTIONS) for word in words)
    is_for_these_gpus = request.architectures is None and not has_chosen
    is_native = any(re.search(r"(^|=)native\b", word) for word in words)
    gpus = visible_gpus() if is_for_these_gpus or is_native else []
    is_for_this_processor = any(re.search(r"-m(arch|cpu)=native", word) for word in words)

    # What the module's recipe and nanobind's have in common.
    generators = [Path(__file__).with_name(name).read_text(encoding="utf-8") for name in GENERATORS]
    setting = [sysconfig.get_config_var("EXT_SUFFIX"), generators]
    recipe = {
        "setting": setting,
        "source": [request.inline, [repr(each) for each in request.bindings]],
        "flags": [request.architectures, flags, request.link_flags],
        "machine": [gpus, is_for_this_processor and processor_features()],
    }
    paths = [get_include(), str(nanobind_root), request.paths, request.include_paths]

    def make(scratch: Path) -> tuple[Path, list[str]]:
        automatic = tools.flags_for_gpus(gpus) if is_for_these_gpus else []
        architectures = request.architectures or automatic
        build = Build(request, architectures, tools, nanobind_root, entry.folder, verbose)
        return build.make_library(scratch, Entry(setting, str(nanobind_root), tools))

    try:
        tools = Toolchain()
        entry = Entry(recipe, paths, tools)
        return entry.get(make)
    except MissingToolError:
        if library := Entry(recipe, paths).find():
            return library
        raise
