"""The manual's code blocks, so that what is tested is what is published."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def code_blocks(page):
    """Each block's language and its code, in order."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(r"^```(\S+)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def code_block(page, language, containing=""):
    (block,) = (code for each, code in code_blocks(page) if each == language and containing in code)
    return block
