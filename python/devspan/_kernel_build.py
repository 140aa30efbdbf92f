"""From a kernel's source to its machine code and description, by way of the cache."""

from __future__ import annotations

import base64
import functools
import importlib.util
import json
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._cache import Entry, digest_of_json, identity_of
from ._declarations import Declaration, read_kernels
from ._diagnostics import summarise
from ._files import get_include
from ._functions import Binding
from ._gpus import driver_release, visible_gpus
from ._includes import (
    has_computed_include,
    included_files,
    own_headers,
    without_comments,
    without_directives,
)
from ._kernel_source import (
    SOURCE_FILE,
    Question,
    answerable,
    has_only_failed_questions,
    headers_for,
    questions_about,
    read_answers,
    unit_text,
    with_builtin_integers,
)
from ._nvrtc import HEADER_PACKAGES, Nvrtc, Output, find_nvrtc, install_command
from ._nvrtc_flags import Flags
from ._overloads import declarations_of
from ._standard_headers import standard_headers_for
from ._toolchain import MissingToolError, ToolError

# These decide what is compiled, and with which flags.
GENERATORS = (
    "declarations includes kernel_build kernel_source nvrtc_flags overloads standard_headers"
)
# The packages whose own compilers find their headers: what a source writes, and where they are.
NEIGHBOURS = {"cupy": ("cupy/", "_core/include"), "pycuda": ("pycuda-", "cuda")}
WITHOUT_A_GPU = "compute_80"  # so that mistakes still show


@dataclass(frozen=True)
class Source:
    """A source, and all that it is compiled with."""

    text: str
    path: Path | None
    architectures: Sequence[str] | None  # such as "90a"
    flags: Flags
    include_paths: Sequence[str]
    verbose: bool

    @property
    def label(self) -> str:
        """What messages call the source. It is written into a string literal."""
        return re.sub(r'[\x00-\x1f"\\]', "_", str(self.path or SOURCE_FILE))

    def users_folders(self) -> list[str]:
        own = [str(self.path.parent)] if self.path else []
        return [*own, *self.include_paths, *self.flags.folders]

    def with_directives(self) -> str:
        return "\n".join([*self.flags.directives, self.text])

    @functools.cached_property
    def users_files(self) -> dict[Path, str]:
        folders = [each for each in self.users_folders() if each != get_include()]
        return included_files(self.with_directives(), folders)

    @functools.cached_property
    def code(self) -> str:
        """The user's own code, with that of their headers."""
        return without_comments("\n".join([*self.users_files.values(), self.with_directives()]))

    @functools.cached_property
    def kernels(self) -> list[Declaration]:
        return read_kernels(without_directives(self.code))


@dataclass(frozen=True)
class Overload:
    symbol: str
    names: list[str]
    facts: list[list[int]]
    defaults: list[list[int] | None]


@dataclass(frozen=True)
class CompiledKernel:
    name: str
    identity: str
    images: list[bytes]
    overloads: list[Overload]
    advice: str  # for a GPU that can load none of the images


@functools.cache
def generators_digest() -> str:
    files = [Path(__file__).with_name(f"_{name}.py") for name in GENERATORS.split()]
    return digest_of_json([each.read_text(encoding="utf-8") for each in files])


def find_kernel(source: Source, binding: Binding) -> CompiledKernel:
    """Return the compiled kernel, which needs no NVRTC if it is in the cache."""
    has_chosen = source.architectures or source.flags.arch
    gpus = [] if has_chosen else visible_gpus()
    recipe: list[object] = [
        generators_digest(),
        source.text,
        source.label,
        binding.expression,
        source.flags.given,
    ]
    recipe += [source.architectures, gpus]
    paths = [get_include(), source.users_folders(), list(map(str, source.users_files))]
    try:
        nvrtc = find_nvrtc()
        build = Build(source, with_builtin_integers(binding), nvrtc, gpus)
        if has_computed_include(source.text, source.users_files):  # an edit would go unnoticed
            product = build.compile()
            return unpack(binding, digest_of_json(product), product)
        path = Entry(recipe, paths, nvrtc).get(build.make)
    except MissingToolError:
        if (found := Entry(recipe, paths).find()) is None:
            raise
        path = found
    return unpack(binding, identity_of(path), json.loads(path.read_bytes()))


def unpack(binding: Binding, identity: str, product: dict[str, Any]) -> CompiledKernel:
    advice = (
        f"{product['compiler']} compiled it for {product['targets']}; leave out arch=, or if that "
        f"is newer than the driver, run {install_command()}"
    )
    images = list(map(base64.b64decode, product["images"]))
    overloads = [Overload(**each) for each in product["overloads"]]
    return CompiledKernel(binding.name, identity, images, overloads, advice)


class Build:
    """The compiler's runs for one kernel, or one instance of a template."""

    def __init__(self, source: Source, binding: Binding, nvrtc: Nvrtc, gpus: Sequence[str]) -> None:
        self.source, self.binding, self.nvrtc, self.gpus = source, binding, nvrtc, gpus
        self.read: list[str] = []  # the files that the product depends on

    def make(self, scratch: Path) -> tuple[Path, list[str]]:
        output = scratch / "kernel.json"
        output.write_text(json.dumps(self.compile()), encoding="utf-8")
        return output, self.read

    def targets(self) -> list[str]:
        """Return the architectures, the newest first, since the first that loads is used."""
        if self.source.flags.arch:
            return [self.source.flags.arch]
        named = self.source.architectures
        release = driver_release()
        if not named and self.gpus and release and self.nvrtc.version[0] > release:
            raise MissingToolError(
                f"devspan: {self.nvrtc} is newer than the driver, which runs CUDA {release}; "
                f"run {install_command()}, or upgrade the driver"
            )
        targets = (
            [f"sm_{each}" for each in named] if named else map(self.nvrtc.target_for, self.gpus)
        )
        ordered = sorted(set(targets), key=lambda each: -int(re.sub(r"\D", "", each)))
        return ordered or [WITHOUT_A_GPU]

    def compile(self) -> dict[str, Any]:
        """Try the quickest way first. Of two failures, that with fewer errors is the user's own."""
        failures = []
        for as_last_resort in (False, True):
            try:
                return self.attempt(as_last_resort)
            except ToolError as failure:
                failures.append(str(failure))
        raise self.build_error(min(failures, key=lambda log: log.count("error")))

    def attempt(self, as_last_resort: bool) -> dict[str, Any]:
        source, binding, targets = self.source, self.binding, self.targets()
        code = f"{source.code} {binding.template_arguments}"
        headers = list(headers_for(code, as_last_resort=as_last_resort))
        options = list(self.options(as_last_resort))
        overloads = declarations_of(binding, source.kernels)
        questions = questions_about(binding, overloads)
        outputs: list[Output] = []
        while not outputs:
            text = unit_text(headers, source.flags.directives, questions)
            try:
                outputs = [
                    self.run(text, [*options, f"-arch={each}"], questions) for each in targets
                ]
            except ToolError as failure:
                questions = answerable(questions, str(failure))
                if not questions:
                    raise
        self.note_inputs(text)
        return {
            "compiler": str(self.nvrtc),
            "targets": ", ".join(targets),
            "images": [base64.b64encode(each.image).decode() for each in outputs],
            "overloads": read_answers(binding, overloads, questions, outputs[0].mangled),
        }

    def options(self, as_last_resort: bool) -> Iterator[str]:
        source = self.source
        yield from (*source.flags.others, f"-std={source.flags.standard}")
        if as_last_resort:  # it makes every constant a variable on the GPU, which costs time
            yield "--device-as-default-execution-space"
        elif self.nvrtc.version >= (12, 4):
            yield "--minimal"  # it leaves out textures and the runtime's API, which cost time
        if self.nvrtc.version >= (13, 0):
            yield "--no-cache"  # devspan has its own, so writing to the driver's only costs time
        folders = [*source.users_folders(), get_include(), *self.nvrtc.header_folders.values()]
        for package, (prefix, folder) in NEIGHBOURS.items():
            spec = importlib.util.find_spec(package) if prefix in source.code else None
            folders += [Path(spec.origin).parent / folder] if spec and spec.origin else []
        yield from (f"-I{each}" for each in dict.fromkeys(folders))

    def run(self, text: str, options: Sequence[str], questions: Sequence[Question]) -> Output:
        files = {SOURCE_FILE: f'#line 1 "{self.source.label}"\n{self.source.text}\n\n'}
        expressions = [each for question in questions for each in question.expressions]
        if self.source.verbose:
            print(self.nvrtc.path, shlex.join(options), file=sys.stderr, flush=True)
        with standard_headers_for(text + self.source.code) as folder:
            output = self.nvrtc.compile(text, files, [*options, f"-I{folder}"], expressions)
        if self.source.verbose:
            print(output.log, end="", file=sys.stderr, flush=True)
        return output

    def note_inputs(self, text: str) -> None:
        users = included_files(self.source.with_directives(), self.source.users_folders())
        named = re.findall(
            r"devspan/[\w/]+\.hpp", "\n".join([text, self.source.text, *users.values()])
        )
        ours = own_headers(frozenset(named), get_include())
        cccl = self.nvrtc.header_folders.get("cccl")
        versions = [cccl / "cuda/std/__cccl/version.h"] if cccl else []
        self.read = list(map(str, [*users, *ours, *versions]))

    def build_error(self, log: str) -> Exception:
        name = self.binding.name
        if not declarations_of(self.binding, self.source.kernels) and has_only_failed_questions(
            log
        ):
            return not_a_kernel(self.binding, self.source, f"\n\nThe full output:\n{log}")
        lines = [f"devspan: could not build {name}", *summarise(log, self.name_place)]
        is_incomplete = len(self.nvrtc.header_folders) < len(HEADER_PACKAGES)
        if is_incomplete and "open source file" in log:
            lines += [f"Some of CUDA's headers are not installed; run {install_command()}"]
        return RuntimeError("\n".join([*lines, "", "The full output:", log]))

    def name_place(self, file: str, line: int) -> str | None:
        """Say where an error is in the user's terms, or return None if it is not in their code."""
        is_users = file == self.source.label or Path(file) in self.source.users_files
        return f"{file}:{line}" if is_users else None


def not_a_kernel(binding: Binding, source: Source, details: str = "") -> ValueError:
    names = sorted({each.qualifier() + each.name for each in source.kernels})
    return ValueError(
        f"devspan: expected the name of a __global__ function in the source, got "
        f"{binding.expression!r}; the source has {', '.join(names) or 'none'}{details}"
    )
