"""The manual's code blocks, so that what is tested is what is published."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def code_blocks(page, section=None):
    """Each block's language and its code, in order. `section` is a heading of the second level."""
    text = (ROOT / page).read_text(encoding="utf-8")
    if section is not None:
        (text,) = (each for each in text.split("\n## ") if each.startswith(f"{section}\n"))
    return re.findall(r"^```(\S+)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def code_block(page, language, containing=""):
    (block,) = (code for each, code in code_blocks(page) if each == language and containing in code)
    return block
