"""The errors of `load` and `load_inline` that can be checked with no compiler."""

from pathlib import Path

import pytest

import devspan
from devspan._diagnostics import summarise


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
