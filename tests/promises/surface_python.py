"""Python's public names, from the source and the stubs, so that no framework need be installed.

Another test holds the stubs to the native modules.
"""

import ast
import functools
from collections import defaultdict
from typing import NamedTuple

from standin.nvml import ROOT

SOURCES = {
    ".".join(path.relative_to(ROOT / "python").with_suffix("").parts).removesuffix(
        ".__init__"
    ): path
    for pattern in ("*.py", "*.pyi")
    for path in (ROOT / "python").rglob(pattern)
}
UNPROMISED = {
    "logger",
    "__module__",
    "__repr__",
    "__getstate__",
    "__setstate__",
    "__post_init__",
    "__slots__",
}


class Definition(NamedTuple):
    module: str
    node: ast.AST


def python(_site):
    names = defaultdict(list)
    for module in SOURCES:
        if "._" not in module:
            yield module
            for name in exports(module):
                names[find(module, name)].append(f"{module}.{name}")
    assert None not in names, f"exported, but not defined: {names[None]}"

    describer = Describer(seen=set(names))
    for definition, aliases in names.items():
        # The deepest name stays the same when a package above it exports it too.
        name = max(aliases, key=lambda alias: (alias.count("."), alias))
        yield from (f"{alias} is {name}" for alias in aliases if alias != name)
        yield from describer.lines(name, definition)
    while describer.unexported:
        definition = describer.unexported.pop()
        yield from describer.members(f"<{definition.node.name}>", definition)


def is_public(name):
    return name not in UNPROMISED and (not name.startswith("_") or name.endswith("_"))


def bindings(body):
    """Each name that these statements bind, with its statement."""
    for node in body:
        match node:
            case ast.If() | ast.Try():
                yield from bindings([*node.body, *node.orelse])
            case ast.ClassDef(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                yield name, node
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                yield name, node
            case ast.ImportFrom(module, [ast.alias("*")]) if module in SOURCES:
                yield from ((name, node) for name in exports(module))
            case ast.ImportFrom():
                yield from ((each.asname or each.name, node) for each in node.names)


@functools.cache
def scope_of(module):
    return dict(bindings(ast.parse(SOURCES[module].read_text()).body))


def exports(module):
    scope = scope_of(module)
    if "__all__" in scope:
        return ast.literal_eval(scope["__all__"].value)
    return [
        name
        for name, node in scope.items()
        if is_public(name) and (not isinstance(node, ast.ImportFrom) or node.names[0].name == "*")
    ]


def find(module, name):
    """None for what is not the package's own."""
    node = scope_of(module).get(name) if module in SOURCES else None
    if isinstance(node, ast.ImportFrom):
        original = next((each.name for each in node.names if each.asname == name), name)
        return None if f"{node.module}.{original}" in SOURCES else find(node.module, original)
    return node and Definition(module, node)


def classes_in(module, expression):
    for node in ast.walk(expression) if expression else []:
        found = isinstance(node, ast.Name) and find(module, node.id)
        if found and isinstance(found.node, ast.ClassDef):
            yield found


def lineage(definition):
    """A class of ours after its bases."""
    for base in definition.node.bases:
        for each in classes_in(definition.module, base):
            yield from lineage(each)
    yield definition


def fields_of(definition):
    bodies = [node for each in lineage(definition) for node in each.node.body]
    fields = {node.target.id: node.value for node in bodies if isinstance(node, ast.AnnAssign)}
    return {name: default for name, default in fields.items() if is_public(name)}


def decorators(node):
    return " ".join(map(ast.unparse, getattr(node, "decorator_list", [])))


def calls(name, positional, keywords):
    """The shortest call, and a line for each further argument. Both take (name, default)."""
    needed = [key for key, default in positional if not default]
    needed += sorted(f"{key}=" for key, default in keywords if not default)
    yield f"{name}({', '.join(needed)})"
    for place, (key, default) in enumerate(positional, 1):
        if default:
            yield f"{name}({key}={ast.unparse(default)}) is argument {place}"
    yield from (f"{name}({key}={ast.unparse(default)})" for key, default in keywords if default)


class Describer:
    """Notes the classes that a user is handed but cannot import."""

    def __init__(self, seen):
        self.seen, self.unexported = seen, []

    def note(self, module, annotation):
        found = set(classes_in(module, annotation)) - self.seen
        self.seen |= found
        self.unexported += found

    def lines(self, name, definition, is_member=False):
        module, node = definition
        if isinstance(node, ast.ClassDef):
            yield from self.class_lines(name, definition)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            yield name
            self.note(module, getattr(node, "annotation", None))
            if isinstance(node.value, ast.Call):
                for kind in classes_in(module, node.value.func):
                    yield from self.members(name, kind)
        else:
            self.note(module, node.returns)
            if ".setter" in decorators(node):
                yield f"{name} can be set"
            elif "property" in decorators(node):
                yield name
            else:
                is_bound = is_member and "staticmethod" not in decorators(node)
                yield from self.function_lines(name, definition, is_bound)

    def function_lines(self, name, definition, is_bound):
        taken = definition.node.args
        names = [each.arg for each in [*taken.posonlyargs, *taken.args]]
        defaults = [None] * (len(names) - len(taken.defaults)) + taken.defaults
        keywords = list(zip((a.arg for a in taken.kwonlyargs), taken.kw_defaults, strict=True))
        if taken.vararg:
            yield f"{name}(*)"
        if taken.kwarg:
            options = list(classes_in(definition.module, taken.kwarg.annotation))
            keywords += [(key, ast.Constant(...)) for each in options for key in fields_of(each)]
            yield from [] if options else [f"{name}(**)"]
        yield from calls(name, list(zip(names, defaults, strict=True))[is_bound:], keywords)

    def class_lines(self, name, definition):
        yield name
        for each in lineage(definition):
            for base in map(ast.unparse, each.node.bases):
                if base.endswith(("Error", "Exception", "Warning", "]")) and is_public(base):
                    yield f"{name} is a {base}"
        if "dataclass" in decorators(definition.node):
            yield from calls(name, list(fields_of(definition).items()), [])
        yield from self.members(name, definition)

    def members(self, name, definition):
        found = {}
        for module, node in lineage(definition):
            own = defaultdict(list)
            for key, member in bindings(node.body):
                own[key].append(Definition(module, member))
            found |= own
            for each in ast.walk(node):
                match each:
                    case ast.Attribute(ast.Name("self"), key, ast.Store()) if is_public(key):
                        yield f"{name}.{key}"
        for key in filter(is_public, found):
            path = name if key in ("__init__", "__call__") else f"{name}.{key}"
            for member in found[key]:
                yield from self.lines(path, member, is_member=True)
