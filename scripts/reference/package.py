"""The public functions of the Python package, read without importing any framework."""

from __future__ import annotations

import ast
import re
from pathlib import Path

from entry import Entry
from signatures import wrapped


def markdown(docstring: str) -> str:
    """Join wrapped lines, and turn each item under "Args:" or "Raises:" into a bullet."""
    text = re.sub(r"\n {8}- ", r"\n  - ", docstring)
    text = re.sub(r"(?<!\n)\n {8}", " ", text)
    text = re.sub(r"\n {4}(\w+):", r"\n- `\1`:", text)
    text = re.sub(r"(?<!\n)\n(?!\n| *- )", " ", text)
    return re.sub(r"^(Args|Raises):\n", r"\1:\n\n", text, flags=re.MULTILINE)


def exported_names(module: ast.Module) -> list[str]:
    for statement in module.body:
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "__all__":
            return list(ast.literal_eval(statement.value))
    return []


def public_entries(root: Path) -> list[Entry]:
    """Return what each public module lists in `__all__`, from wherever it is defined."""
    folder = root / "python/devspan"
    modules = {
        path.stem: ast.parse(path.read_text("utf-8")) for path in sorted(folder.glob("*.py"))
    }
    private = {stem: module for stem, module in modules.items() if stem.startswith("_")}
    entries = []
    for stem, module in modules.items():
        prefix = "devspan." if stem == "__init__" else f"devspan.{stem}."
        homes = private if stem == "__init__" else {stem: module}
        for name in exported_names(module):
            ((home, function),) = (
                (home, node)
                for home, tree in homes.items()
                for node in tree.body
                if isinstance(node, ast.FunctionDef) and node.name == name
            )
            parameters = ast.unparse(function.args).replace("=", " = ")
            result = ast.unparse(function.returns) if function.returns else "None"
            signature = "\n".join(wrapped(f"def {name}({parameters}) -> {result}"))
            contract = markdown(ast.get_docstring(function) or "")
            entries.append(
                Entry(prefix + name, [signature], contract, f"{home}.py", function.lineno)
            )
    return entries
