"""Fuzzes all that reads C++ source before a compiler does."""

import time
from typing import NamedTuple

from hypothesis import strategies as st

from devspan._declarations import read_declarations, read_kernels
from devspan._functions import Binding, parse_functions
from devspan._includes import included_files, without_comments, without_directives
from devspan._kernel_source import headers_for, questions_about
from devspan._overloads import declarations_of, is_template
from devspan._source import Unit
from devspan._template_source import describe_template
from fuzzing import damaged, fuzz, soup
from pages import ROOT

K = Binding("k", "k", ())
WORDS = [
    *"()[]{}<>,;=*&#$\\\"'\n\t kT1",
    *["::", "...", "/*", "*/", "//", 'R"(', ')"', '\\"', "\\\n", "[[", "]]", "[1]", "x" * 300],
    *["template<", "class ", "class T", "typedef ", "using ", "auto", "const ", "void ", "int "],
    *["namespace ", "namespace a{", 'extern "C"', "__global__ ", "__attribute__", "delete"],
    *["#if 0\n", "#else\n", "#endif\n", "#include ", '#include "', "devspan", "half", "int8_t"],
    *["k(", "void k(", "T* x", "int x=1,", "host_view<T,1>", "__global__ void k(T* x);"],
    *["template<class T ", "template<class T>using v=device_span<T>;"],
]
TYPES = [
    "int",
    "unsigned long long",
    "const float* __restrict__",
    "const std::string&",
    "std::array<int, (3 > 2)>",
    "std::optional<std::pair<int, long>>",
    "devspan::strided_view<const float, 2>",
    "struct point",
]
DEFAULTS = ["1'000", "-1e-6f", "f(1, 2)", "{1, 2}", "g<1, 2>()", "1 << 2", "','", r'"a,)\""']
DEFAULTS += ['R"x(,)")x"', "1 < 2", "a > b"]
GAPS = st.sampled_from([" ", "\n", "\t ", " /* ,)\"' */ ", " // k(int z) {\n"])
NEIGHBOURS = st.sampled_from(
    [
        "",
        "struct s { void k(int member); };",
        "int other() { k(1); return '}'; }",
        'const char* text = "void k(int quoted);";',
        "namespace empty {}",
        "template <class T> using in = devspan::device_span<const T>;",
    ]
)


class Written(NamedTuple):
    source: str
    qualifier: str
    parameters: list  # each one's type, name and default


@st.composite
def kernels(draw):
    """A source with one kernel, `k`, and what it declares."""
    parameters, pieces = [], []
    for at in range(draw(st.integers(0, 4))):
        type_, name = draw(st.sampled_from(TYPES)), draw(st.sampled_from([f"p{at}", None]))
        default = draw(st.none() | st.sampled_from(DEFAULTS))
        parameters.append((type_, name, default))
        pieces.append(draw(GAPS).join([type_, name or "", *(["=", default] if default else [])]))
    namespaces = draw(st.lists(st.sampled_from(["a", "b::c"]), max_size=2))
    words = [
        *(f"namespace {each} {{" for each in namespaces),
        draw(NEIGHBOURS),
        draw(st.sampled_from(["", "static", 'extern "C"', "template <class T>"])),
        *["__global__", "void", draw(st.sampled_from(["", "__launch_bounds__(64, 2)"])), "k"],
        f"({','.join(pieces)})",
        draw(st.sampled_from([";", "{}", "{ if (true) { k(); } }"])),
        draw(NEIGHBOURS),
        "}" * len(namespaces),
    ]
    return Written(draw(GAPS).join(words), "".join(f"{each}::" for each in namespaces), parameters)


def read_as_kernel_does(source):
    included_files(source, [str(ROOT / "cmake")])
    code = without_comments(source)
    list(headers_for(code, as_last_resort=False))
    overloads = declarations_of(K, read_kernels(without_directives(code)))
    if overloads and is_template(K, overloads[0]):
        describe_template(K, overloads[0], code)
    questions_about(K, overloads)


def read_as_load_does(source):
    Unit([], [K], source).text()


def read_as_a_name(source):
    parse_functions([source])


def read_or_refuse(source):
    for read in (read_as_kernel_does, read_as_load_does, read_as_a_name):
        try:
            read(source)
        except ValueError as refusal:
            assert str(refusal).startswith("devspan: expected ")


@fuzz(kernels())
def test_what_was_written_is_read(written):
    as_kernel = read_kernels(without_comments(written.source))
    for (found,) in (as_kernel, read_declarations(written.source, ["k"])):
        assert (found.name, found.qualifier(), found.is_kernel) == ("k", written.qualifier, True)
        assert [(p.type, p.name, p.default) for p in found.parameters] == written.parameters


TEMPLATE = "template <class T, class U = T> {} void k(host_view<T, 1> x, U* y, T z = 1) {{}}"
SOURCES = st.sampled_from(["", "__global__"]).map(TEMPLATE.format) | kernels().map(lambda k: k[0])


@fuzz(damaged(SOURCES, WORDS) | soup(WORDS), share=2)
def test_any_text_is_read_or_refused_with_a_reason(source):
    read_or_refuse(source)


def seconds_to_read(source):
    start = time.process_time()
    read_or_refuse(source)
    return time.process_time() - start


@fuzz(SOURCES, st.integers(0, 100), soup(WORDS, 2), soup(WORDS, 3).filter(bool), share=0.04)
def test_the_work_grows_no_faster_than_the_text(source, at, opening, repeated):
    short, long = (
        seconds_to_read(source[:at] + opening + repeated * (size // len(repeated)) + source[at:])
        for size in (2**12, 2**16)
    )
    assert long < 64 * short + 1  # linear work takes 16 times as long, and quadratic work 256
