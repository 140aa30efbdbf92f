"""The public declarations of the C++ headers, as Doxygen finds them."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import signatures
from entry import Entry, link_to
from signatures import text_at

# Users call the members of these private classes. The first of each gives the introduction.
SHARED_MEMBERS = {
    "Members of every typed view": ["view_base", "view_elements", "axes", "placed"],
    "Members of both arrays": ["array_base"],
    "Members of a row": ["row_of< Walk, type_list< In... > >"],
}


def parse(root: Path) -> list[Element]:
    """Run Doxygen, and return its description of every file, namespace and class."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["doxygen", Path(__file__).with_name("Doxyfile")],
            cwd=root,
            env={**os.environ, "REFERENCE_XML": folder},
            check=True,
            stderr=subprocess.DEVNULL,  # it warns of the recursive templates in `detail`
        )
        trees = [ElementTree.parse(path) for path in sorted(Path(folder).glob("*.xml"))]
    return [compound for tree in trees for compound in tree.findall("compounddef")]


def markdown(node: Element) -> str:
    inner = (node.text or "") + "".join(markdown(child) + (child.tail or "") for child in node)
    if node.tag == "computeroutput":
        return f"`{inner}`"
    if node.tag == "verbatim":
        return "\n".join(["\n\n```c++", inner.strip("\n"), "```"])
    if node.tag == "listitem":
        return f"- {inner.strip()}\n"
    if node.tag == "itemizedlist":
        return "\n\n" + inner.strip()
    return inner.strip() + "\n\n" if node.tag == "para" else inner


def contract_of(node: Element) -> str:
    parts = node.findall("briefdescription/para") + node.findall("detaileddescription/para")
    return re.sub(r" *\n\n+", "\n\n", "".join(map(markdown, parts))).strip()


def entry_for(node: Element, name: str, signature: str) -> Entry:
    place = node.findall("location")[0]
    file = place.attrib["file"].removeprefix("include/devspan/")
    return Entry(name, [signature], contract_of(node), file, int(place.attrib["line"]))


def is_public(member: Element) -> bool:
    """A member that takes a `detail::access` is private, since only the library makes those."""
    takes_key = re.match(r"\((detail::)?access\b", text_at(member, "argsstring"))
    is_deduction_guide = "->" in text_at(member, "argsstring")
    is_friend_class = member.get("kind") == "friend" and not text_at(member, "argsstring")
    return member.get("prot") == "public" and not (
        takes_key or is_deduction_guide or is_friend_class
    )


def shares_contract(earlier: Entry, later: Entry) -> bool:
    """A declaration with no comment may go on from the one above it, if they are of one family."""
    twins = {"operator!=": "operator==", "operator=": earlier.name}
    is_overload = twins.get(later.name, later.name) == earlier.name
    is_version = later.name.startswith("DEVSPAN_VERSION_")
    return not later.contract and later.file == earlier.file and (is_overload or is_version)


def members_of(compound: Element, prefix: str = "") -> list[Entry]:
    found = []
    for member in filter(is_public, compound.findall("sectiondef/memberdef")):
        entry = entry_for(member, prefix + text_at(member, "name"), signatures.of_member(member))
        for value in member.findall("enumvalue"):
            name = text_at(value, "name")
            spelled = f"{name} {text_at(value, 'initializer')}".strip()
            entry.members.append(Entry(name, [spelled], contract_of(value), entry.file, entry.line))
        found.append(entry)

    families: list[Entry] = []
    for entry in sorted(found, key=lambda each: (each.file, each.line)):
        if families and shares_contract(families[-1], entry):
            families[-1].signatures += entry.signatures
        else:
            families.append(entry)
    return families


def class_entry(compound: Element, name: str) -> Entry:
    entry = entry_for(compound, signatures.respaced(name), signatures.of_class(compound, name))
    # Doxygen may file a member of a template under its specialisation in another header.
    entry.members = [each for each in members_of(compound) if each.file == entry.file]
    base = text_at(compound, "basecompoundref")
    for title, names in SHARED_MEMBERS.items():
        if entry.contract and names[0] in base:
            entry.contract += f" It also has the {link_to(title.lower())}."
    return entry


def shared_members(title: str, classes: list[Element]) -> Entry:
    """List what the classes have, but for their own constructors, which users never name."""
    entry = entry_for(classes[0], title, "")
    entry.signatures = []
    for compound in reversed(classes):
        own_name = re.sub(r"<.*|\w+::", "", text_at(compound, "compoundname"))
        entry.members += [each for each in members_of(compound) if each.name != own_name]
    return entry


def public_entries(root: Path) -> list[Entry]:
    entries = []
    private = {}
    for compound in parse(root):
        full_name, kind = text_at(compound, "compoundname"), compound.get("kind")
        name = re.sub(r"^devspan(::unassociated)?(::|$)", "", full_name)
        if kind == "file":
            macros = [each for each in members_of(compound) if each.name.startswith("DEVSPAN_")]
            entries += [each for each in macros if not each.name.startswith("DEVSPAN_DETAIL_")]
        elif name.startswith("detail"):
            private[re.sub(r"^(\w+::)+", "", name)] = compound
        elif name in (full_name, "with_kernels") or compound.get("prot") == "private":
            continue  # a foreign namespace, an inline one, or a private nested class
        elif kind == "namespace":
            entries += members_of(compound, f"{name}::" if name else "")
        else:
            entries.append(class_entry(compound, name))
    for title, names in SHARED_MEMBERS.items():
        entries.append(shared_members(title, [private[name] for name in names]))
    return entries
