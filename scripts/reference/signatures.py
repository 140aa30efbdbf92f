"""C++ signatures, from the pieces that Doxygen's XML keeps them in."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element

WIDTH = 100


def text_at(node: Element, path: str) -> str:
    found = node.find(path)
    return "" if found is None else "".join(found.itertext()).strip()


def respaced(code: str) -> str:
    """Undo Doxygen's spacing: `const dims< N > &x={}` becomes `const dims<N>& x = {}`."""
    code = " ".join(code.split())
    code = re.sub(r"(?<=\w) ?< ", "<", code).replace(" >", ">")
    code = re.sub(r"(?<=[\w>]) ?([&*]+(?:\.\.\.)?) ?(?=\w)", r"\1 ", code)
    code = re.sub(r"(?<=[\w>]) ([&*]+)", r"\1", code).replace(" &noexcept", " & noexcept")
    code = re.sub(r"(?<![=!<> ])(?<!operator) ?=(?![=(]) ?", " = ", code)
    return re.sub(r"(?<=\w)\(\*", " (*", code)


def template_head(node: Element) -> list[str]:
    """Return the line that opens a template, if any. Constraints are left to the contract."""
    parameters = []
    for parameter in node.findall("templateparamlist/param"):
        spelled = f"{text_at(parameter, 'type')} {text_at(parameter, 'declname')}".strip()
        default = text_at(parameter, "defval")
        if "enable_if_t" not in spelled and "NoExplicitArguments" not in spelled:
            parameters.append(respaced(f"{spelled} = {default}" if default else spelled))
    return [f"template <{', '.join(parameters)}>"] if parameters else []


def wrapped(code: str) -> list[str]:
    """Break a long declaration after the commas between its parameters."""
    inside_brackets = r"[^<(]*(?<!-)>|[^\[]*\]"
    pieces = re.split(rf"(?<=,) (?!{inside_brackets})", code)
    lines = [pieces[0]]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) < WIDTH:
            lines[-1] += " " + piece
        else:
            lines.append("    " + piece)
    return lines


def of_class(node: Element, name: str) -> str:
    bases = ["".join(base.itertext()) for base in node.findall("basecompoundref")]
    public_bases = [base.removeprefix("devspan::") for base in bases if "detail::" not in base]
    head = f"{node.get('kind')} {name.rpartition('::')[2]}" + "".join(
        f" : public {base}" for base in public_bases
    )
    return "\n".join([*template_head(node), respaced(head)])


def of_member(node: Element) -> str:
    name, type_ = text_at(node, "name"), text_at(node, "type")
    kind = node.get("kind")
    if kind == "define":
        return f"#define {name}"
    if kind == "enum":
        return f"enum class {name}"
    if kind == "typedef":
        type_ = type_.replace("remove_const<", "std::remove_const_t<")  # NVRTC's stand-in for it
        return "\n".join([*template_head(node), respaced(f"using {name} = {type_}")])

    words = [word for word in ("static", "constexpr", "explicit") if node.get(word) == "yes"]
    type_ = type_.removeprefix("constexpr")  # which Doxygen gives as a constructor's type
    value = text_at(node, "initializer")
    shown_value = f" {value}" if re.fullmatch(r"= -?\d+", value) else ""
    code = " ".join([*words, type_, name + text_at(node, "argsstring") + shown_value])
    return "\n".join([*template_head(node), *wrapped(respaced(code).replace(" = default", ""))])
