"""`python -m devspan`: what a build script needs to know."""

import argparse
import shlex

from . import __version__, get_cmake_dir, get_include
from ._files import installed


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m devspan")
    choice = parser.add_mutually_exclusive_group(required=True)
    for option, answer, meaning in (
        ("--includes", shlex.quote(f"-I{get_include()}"), "the compiler's flag for the headers"),
        ("--cmakedir", get_cmake_dir(), "the folder for CMake's devspan_DIR"),
        ("--pkgconfigdir", installed("share/pkgconfig"), "the folder for PKG_CONFIG_PATH"),
        ("--version", __version__, "the version of the package and its headers"),
    ):
        choice.add_argument(option, dest="answer", action="store_const", const=answer, help=meaning)
    print(parser.parse_args().answer)


if __name__ == "__main__":
    main()
