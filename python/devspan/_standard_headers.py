"""The C headers that kernels often include, which NVRTC does not have.

It has their functions built in, so they need only types and constants. The types are spelled as
`cuda::std` spells them under NVRTC.
"""

from __future__ import annotations

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

INTEGER_TYPES = {
    "int8_t": "signed char",
    "int16_t": "short",
    "int32_t": "int",
    "int64_t": "long long",
    "intptr_t": "long long",
    "uint8_t": "unsigned char",
    "uint16_t": "unsigned short",
    "uint32_t": "unsigned",
    "uint64_t": "unsigned long long",
    "uintptr_t": "unsigned long long",
}


def define(**values: str) -> str:
    return "".join(
        f"#ifndef {name}\n#define {name} {value}\n#endif\n" for name, value in values.items()
    )


def limits(signed: str, unsigned: str, bits: int, suffix: str = "") -> str:
    most = f"{2 ** (bits - 1) - 1}{suffix}"
    most_unsigned = f"{2**bits - 1}{'U' * (bits >= 32)}{suffix}"
    names = (f"{signed}_MAX", f"{signed}_MIN", f"{unsigned}_MAX")
    return define(**dict(zip(names, (most, f"(-{most} - 1)", most_unsigned))))


def in_std(names: str) -> str:
    return f"namespace std {{ {' '.join(f'using ::{name};' for name in names.split())} }}\n"


BY_C_NAME = {
    "assert": "",
    "float": define(
        FLT_MAX="0x1.fffffep127f",
        FLT_MIN="0x1p-126f",
        FLT_EPSILON="0x1p-23f",
        DBL_MAX="0x1.fffffffffffffp1023",
        DBL_MIN="0x1p-1022",
        DBL_EPSILON="0x1p-52",
    ),
    "limits": define(CHAR_BIT="8")
    + limits("SCHAR", "UCHAR", 8)
    + limits("SHRT", "USHRT", 16)
    + limits("INT", "UINT", 32)
    + limits("LONG", "ULONG", 64, "L")
    + limits("LLONG", "ULLONG", 64, "LL"),
    "math": define(
        INFINITY="__builtin_bit_cast(float, 0x7F800000)",
        NAN="__builtin_bit_cast(float, 0x7FC00000)",
        M_E="2.718281828459045",
        M_LN2="0.6931471805599453",
        M_LOG2E="1.4426950408889634",
        M_PI="3.141592653589793",
        M_PI_2="1.5707963267948966",
        M_SQRT2="1.4142135623730951",
        M_SQRT1_2="0.7071067811865476",
        M_2_SQRTPI="1.1283791670955126",
    )
    + in_std(
        "abs acos asin atan atan2 cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs floor "
        "fma fmax fmin fmod hypot isfinite isinf isnan log log10 log1p log2 pow rint round sin "
        "sinh sqrt tan tanh trunc"
    ),
    "stddef": in_std("size_t ptrdiff_t"),
    "stdint": "".join(f"typedef {type_} {name};\n" for name, type_ in INTEGER_TYPES.items())
    + in_std(" ".join(INTEGER_TYPES))
    + "".join(limits(f"INT{n}", f"UINT{n}", n, "LL" * (n == 64)) for n in (8, 16, 32, 64)),
    "stdio": "",
    "stdlib": "",
    "string": "",
}

# For `auto [rows, columns] = x.shape();`. Where `cuda::std` is used, that declares the protocol.
TUPLE_PROTOCOL, SHAPES_AS_TUPLES = "devspan_tuple_protocol", "devspan_shapes_as_tuples"
SHAPE_AS_TUPLE = """namespace std {
template <int N> struct tuple_size<SHAPE> { static constexpr size_t value = N; };
template <size_t I, int N> struct tuple_element<I, SHAPE> { using type = CONST devspan::index_t; };
}
""".replace("SHAPE", "CONST devspan::dims<N>")

STANDARD_HEADERS = {
    TUPLE_PROTOCOL: "namespace std { template <class> struct tuple_size; "
    "template <size_t, class> struct tuple_element; }\n",
    SHAPES_AS_TUPLES: "".join(SHAPE_AS_TUPLE.replace("CONST", each) for each in ("", "const")),
    **{f"{name}.h": f"#pragma once\n{text}" for name, text in BY_C_NAME.items()},
    **{f"c{name}": f"#include <{name}.h>\n" for name in BY_C_NAME},
}


@contextlib.contextmanager
def standard_headers_for(code: str) -> Iterator[str]:
    """Yield a folder with those that `code` names. In memory they would hide CCCL's namesakes."""
    named = set(re.findall(r'include\s*[<"]([\w.]+)[>"]', code))
    named |= {f"{name[1:]}.h" for name in named if name.startswith("c")}
    with tempfile.TemporaryDirectory() as folder:
        for name in named & set(STANDARD_HEADERS):
            Path(folder, name).write_text(STANDARD_HEADERS[name], encoding="utf-8")
        yield folder
