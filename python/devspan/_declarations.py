"""Reads functions' declarations from C++ source: their parameters' names, types and defaults.

It only finds text. The compiler gives that text its meaning, so a misreading fails to compile, and
never binds the wrong thing.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

# Past any of these limits, a ValueError is raised. Within them, the work is linear in the text.
LONGEST_CODE = 2**26  # in characters, with the user's own headers
DEEPEST_NAMESPACE = 256
# Of a function that is asked for: its namespaces, its template's parameters and its own.
LONGEST_DECLARATION = 2**16  # in characters
MOST_PARAMETERS = 1024

# A comment or a literal that is never closed is one token too, so no text is scanned twice.
TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))
    | (?:u8|[uUL])?R"(?P<delimiter>[^\s()\\]{0,16})\(.*?(?:\)(?P=delimiter)"|\Z)
    | (?:u8|[uUL])?(?:"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|'[^'\\\n]*(?:\\.[^'\\\n]*)*'?)
    | \.?\d(?:[eEpP][+-]|[\w.'])*
    | [\w$\\]+ | :: | -> | \.\.\. | <<=? | [-+*/%&|^!=<]= | && | \|\| | \S""",
    re.VERBOSE | re.DOTALL,
)
CLOSERS = {"(": ")", "[": "]", "{": "}"}

# The words that may end a type, and so are not a parameter's name.
QUALIFIERS = {
    "const",
    "volatile",
    "struct",
    "class",
    "enum",
    "typename",
    "__restrict__",
    "__restrict",
}
TYPE_WORDS = {
    "bool",
    "char",
    "short",
    "int",
    "long",
    "signed",
    "unsigned",
    "float",
    "double",
    "void",
}


@dataclass(frozen=True)
class Token:
    """A word, a mark, or a whole group in round, square or curly brackets."""

    text: str
    before: str  # a space, if one came before it


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str | None
    default: str | None


@dataclass(frozen=True)
class Declaration:
    name: str
    namespaces: tuple[str, ...]  # each as it is opened, such as "inline namespace v1"
    template_parameters: tuple[Parameter, ...] | None
    parameters: tuple[Parameter, ...]
    is_for_host: bool
    is_kernel: bool

    def qualifier(self, *, with_inline: bool = True) -> str:
        """Return what stands before the name, such as "blas::"."""
        opened = [each for each in self.namespaces if with_inline or not each.startswith("inline")]
        names = [each.rpartition("namespace")[2].replace(" ", "") for each in opened]
        return "".join(f"{name}::" for name in names if name)


def require_at_most(limit: int, found: int, what: str) -> None:
    if found > limit:
        raise ValueError(f"devspan: expected at most {limit} {what}, got {found}")


def require_readable(code: str) -> None:
    require_at_most(LONGEST_CODE, len(code), "characters in a source and its own headers")


def words_of(source: str) -> Iterator[Token]:
    end = 0
    for match in TOKEN.finditer(source):
        if not match["comment"]:
            yield Token(match[0], " " if match.start() > end else "")
            end = match.end()


def spell(tokens: Sequence[Token]) -> str:
    return "".join(each.before + each.text for each in tokens).strip()


def read_group(opener: Token, words: Iterator[Token]) -> Token:
    """Consume words up to the bracket that closes `opener`, and return them as one token."""
    inside, depth = [opener], 1
    for word in words:
        inside.append(word)
        depth += (word.text in CLOSERS) - (word.text in CLOSERS.values())
        if depth == 0:
            break
    return Token(spell(inside), opener.before)


def grouped(source: str) -> list[Token]:
    words = words_of(source)
    return [read_group(word, words) if word.text in CLOSERS else word for word in words]


def angle_depths(tokens: Sequence[Token]) -> list[int]:
    """Return how many template argument lists are open after each token.

    A "<" opens one if it follows a name, and a ">" closes it before any "=" does.
    """
    changes = [0] * len(tokens)
    opened: list[int] = []
    for at, token in enumerate(tokens):
        if token.text == "<" and at > 0 and tokens[at - 1].text.isidentifier():
            opened.append(at)
        elif token.text == ">" and opened:
            changes[opened.pop()], changes[at] = 1, -1
        elif token.text == "=":
            del opened[1 if tokens[0].text == "template" else 0 :]
    return list(itertools.accumulate(changes))


def split_parameters(tokens: Sequence[Token]) -> tuple[Parameter, ...]:
    pieces: list[list[Token]] = [[]]
    for token, depth in zip(tokens, angle_depths(tokens)):
        if token.text == "," and depth == 0:
            pieces.append([])
        else:
            pieces[-1].append(token)
    require_at_most(MOST_PARAMETERS, len(pieces), "parameters in a declaration")
    return tuple(read_parameter(piece) for piece in pieces if spell(piece) not in ("", "void"))


def without_attributes(tokens: Sequence[Token]) -> list[Token]:
    texts = ["", *(each.text for each in tokens)]
    return [
        token
        for token, previous in zip(tokens, texts)
        if "__attribute__" not in (token.text, previous) and not token.text.startswith("[[")
    ]


def read_parameter(tokens: Sequence[Token]) -> Parameter:
    equals = next((at for at, each in enumerate(tokens) if each.text == "="), len(tokens))
    *type_, last = without_attributes(tokens[:equals]) or [Token("", "")]
    extents = ""
    while last.text.startswith("[") and type_:  # as in "float x[][4]"
        extents, last = last.text + extents, type_.pop()
    has_type = any(each.text not in QUALIFIERS - {"class", "typename"} for each in type_)
    is_word = re.fullmatch(r"[\w$\\]+", last.text) and last.text not in QUALIFIERS | TYPE_WORDS
    is_name = is_word and has_type and type_[-1].text != "::"
    return Parameter(
        spell(type_ if is_name else [*type_, last]) + extents,
        last.text if is_name else None,
        spell(tokens[equals + 1 :]) or None,
    )


def read_function(
    statement: Sequence[Token], names: Collection[str], namespaces: tuple[str, ...]
) -> Declaration | None:
    """Return what `statement` declares, if that is a function with one of the `names`."""
    if not any(each.text in names for each in statement):
        return None
    head = None  # a template's parameters
    if statement[0].text == "template":
        end = next((at for at, depth in enumerate(angle_depths(statement)) if at and not depth), 1)
        head, statement = statement[2:end], statement[end + 1 :]
    spaces = set(re.findall(r"\b(?:__)?(global|device|host)(?:__\b|\)\))", spell(statement)))
    is_for_host, is_kernel = "host" in spaces or not spaces, "global" in spaces
    tokens = without_attributes(statement)
    texts = [each.text for each in tokens]
    for at, depth in enumerate(angle_depths(tokens)[:-1]):
        if texts[at] in ("=", "using", "typedef") or texts[-1] == "delete":
            return None
        is_call = texts[at] in names and texts[at + 1].startswith("(") and depth == 0
        if is_call and at > 0 and texts[at - 1] != "::":
            name, listed = texts[at], texts[at + 1][1:-1]
            size = sum(map(len, [*namespaces, spell(head or ()), listed]))
            require_at_most(LONGEST_DECLARATION, size, f"characters in the declaration of {name}")
            template_parameters = None if head is None else split_parameters(head)
            parameters = split_parameters(grouped(listed))
            return Declaration(
                name, namespaces, template_parameters, parameters, is_for_host, is_kernel
            )
    return None


def statements_of(source: str) -> Iterator[tuple[list[Token], tuple[str, ...]]]:
    """Yield each statement outside any class or function, with the namespaces around it."""
    require_readable(source)
    scopes: list[tuple[str, ...]] = [()]  # the namespaces outside all brackets, and inside each
    statement: list[Token] = []
    words = words_of(source)
    for word in words:
        if word.text in ("(", "["):
            statement.append(read_group(word, words))
            continue
        if word.text not in (";", "{", "}"):
            statement.append(word)
            continue
        head = spell(without_attributes(statement)) if word.text == "{" else ""
        if re.fullmatch(r"(inline )?namespace\b[\w: ]*", head):
            scopes.append((*scopes[-1], head))
            require_at_most(DEEPEST_NAMESPACE, len(scopes[-1]), "namespaces inside one another")
        elif re.fullmatch(r'extern ?"C(\+\+)?"', head):
            scopes.append(scopes[-1])
        elif word.text == "}":
            del scopes[max(1, len(scopes) - 1) :]
        else:
            yield statement, scopes[-1]
            if word.text == "{":
                read_group(word, words)
        statement = []


def read_declarations(source: str, names: Collection[str]) -> list[Declaration]:
    """Return the functions with these names that `source` declares outside any class, each once."""
    found = [read_function(statement, names, scope) for statement, scope in statements_of(source)]
    return merge_repeats([each for each in found if each])


def read_kernels(source: str) -> list[Declaration]:
    """Return the functions that are spelled with `__global__`, each once."""
    found = []
    for statement, scope in statements_of(source):
        texts = [each.text for each in statement]
        called = [
            word
            for word, following in zip(texts, texts[1:])
            if following.startswith("(") and not re.fullmatch(r"__\w+__|noexcept|requires", word)
        ]
        if "__global__" in texts and texts[:2] != ["template", "__global__"]:
            found.append(read_function(statement, called[-1:], scope))
    return merge_repeats([each for each in found if each])


def merge_repeats(declarations: Sequence[Declaration]) -> list[Declaration]:
    """Join a prototype and its definition, either of which may have the names or the defaults."""
    merged: dict[object, Declaration] = {}
    for later in declarations:
        types = tuple(re.sub(r"\s", "", each.type) for each in later.parameters)
        key = (later.name, later.qualifier(), later.template_parameters is None, types)
        earlier = merged.setdefault(key, later)
        parameters = [
            Parameter(old.type, old.name or new.name, old.default or new.default)
            for old, new in zip(earlier.parameters, later.parameters)
        ]
        merged[key] = replace(earlier, parameters=tuple(parameters))
    return list(merged.values())
