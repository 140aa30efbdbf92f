"""The user's flags for NVRTC, sorted by who acts on them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

# The options whose values matter here, by each of their spellings.
OPTION = re.compile(
    r"""\s*(?:(?P<define>-D|--define-macro) | (?P<undefine>-U|--undefine-macro)
    | (?P<folder>-I|--include-path) | (?P<include>-include|--pre-include)
    | (?P<arch>-arch|--gpu-architecture) | (?P<standard>--?std))[= ]?""",
    re.VERBOSE,
)
# A macro that can be defined on one line, and that configures no library.
PLAIN_MACRO = re.compile(
    r"(?!DEVSPAN_|NDEBUG|_)(\w+(?:\([\w,. ]*\))?)(?:=((?:(?!/\*)[^\\\r\n])*))?"
)


class Flags:
    """NVRTC's own headers come first, and a macro such as `T` would break them and devspan's. So
    macros and included files become lines that stand just before the source.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.given = words
        self.folders: list[str] = []
        self.directives: list[str] = []
        self.arch: str | None = None
        self.standard = "c++17"
        self.others: list[str] = []
        remaining = iter(words)
        for word in remaining:
            if option := OPTION.match(word):
                self.add(option.lastgroup, word[option.end() :] or next(remaining, ""))
            else:
                self.others.append(word)
        self.directives.sort(key=lambda each: each.startswith("#include"))

    def add(self, option: str | None, value: str) -> None:
        macro = PLAIN_MACRO.fullmatch(value)
        if option == "define" and macro:
            self.directives.append(f"#define {macro[1]} {1 if macro[2] is None else macro[2]}")
        elif option == "undefine" and macro:
            self.directives.append(f"#undef {macro[1]}")
        elif option in ("define", "undefine"):
            self.others.append(f"--{option}-macro={value}")
        elif option == "folder":
            self.folders.append(os.path.abspath(value))
        elif option == "include":
            if re.search(r'["\r\n]', value):
                raise ValueError(f"devspan: expected a file that #include can name, got {value!r}")
            found = os.path.abspath(value) if os.path.isfile(value) else value
            self.directives.append(f'#include "{found}"')
        elif option == "arch":
            self.arch = value
        elif value not in ("c++03", "c++11", "c++14"):  # devspan's headers need C++17
            self.standard = value
