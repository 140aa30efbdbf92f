"""The manual's code blocks, so that what is tested is what is published."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def code_block(page, language, containing=""):
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(rf"^```{re.escape(language)}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    (block,) = (each for each in blocks if containing in each)
    return block
