"""The limits of the reader of C++ source, and the texts that are hardest for it."""

import pytest

from devspan import _declarations as limits
from devspan._declarations import read_kernels
from devspan._functions import Binding
from devspan._includes import included_files, without_comments, without_directives
from devspan._kernel_source import headers_for
from devspan._template_source import describe_template

KERNEL = "template <class T> __global__ void k(device_span<T> y);\n"


def choosers_in(code):
    (declared,) = read_kernels(code)
    return describe_template(Binding("k", "k", ()), declared, code)["choosers"]


@pytest.mark.parametrize(
    ("limit", "source_of", "what"),
    [
        (limits.DEEPEST_NAMESPACE, lambda n: "namespace a {" * n + KERNEL, "namespaces"),
        (
            limits.MOST_PARAMETERS,
            lambda n: f"__global__ void k({','.join(['int'] * n)});",
            "parameters",
        ),
        (
            limits.MOST_PARAMETERS,
            lambda n: f"template <{','.join(['int'] * n)}> __global__ void k();",
            "parameters",
        ),
        (
            limits.LONGEST_DECLARATION,
            lambda n: f"__global__ void k({'x' * n});",
            "characters in the declaration of k",
        ),
        (limits.LONGEST_CODE, lambda n: f"{KERNEL}//".ljust(n), "characters in a source"),
    ],
)
def test_a_limit_is_exact(limit, source_of, what):
    assert [each.name for each in read_kernels(source_of(limit))] == ["k"]
    with pytest.raises(ValueError, match=f"expected at most {limit} {what}.*, got {limit + 1}$"):
        read_kernels(source_of(limit + 1))


def test_brackets_may_be_nested_to_any_depth():
    assert choosers_in(f"int x = {'(' * 20000}1{')' * 20000}; {KERNEL}") == [[0]]


# Quadratic work on one of these would take minutes.
@pytest.mark.parametrize(
    ("opening", "repeated"),
    [
        ("", "/* "),
        ("", 'R"( '),
        ("", '"\\'),
        ("", "'\\"),
        ("", "typedef "),
        ("#if 0", "\n"),
        ("template <class ", "T"),
    ],
)
def test_what_is_opened_and_never_closed_is_scanned_once(opening, repeated):
    code = without_comments(KERNEL + opening + repeated * (2**18 // len(repeated)))
    assert choosers_in(without_directives(code)) == [[0]]
    assert not list(headers_for(code, as_last_resort=False))


def test_a_long_chain_of_aliases_leads_to_a_view():
    aliases = "".join(f"template <class T> using v{n + 1} = v{n}<T>;" for n in range(3000))
    first = "template <class T> using v0 = device_span<T>;"
    kernel = "template <class T> __global__ void k(other<T> x, v3000<T> y);"
    assert choosers_in(first + aliases + kernel) == [[1]]


@pytest.mark.parametrize("name", ["T$", "\\u00e9", "\\N"])
def test_a_template_parameters_name_is_only_text(name):
    assert choosers_in(KERNEL.replace("T", name)) == [[0]]


def test_an_include_that_no_file_system_allows_is_left_to_the_compiler(tmp_path):
    assert included_files(f'#include "{"x" * 300}"', [str(tmp_path)]) == {}
