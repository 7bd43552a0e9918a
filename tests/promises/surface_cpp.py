"""The declarations of include/gputally, from clang's syntax tree."""

import json
import platform
import re
import subprocess
from pathlib import Path

from standin.nvml import ROOT

TOOLS = ROOT / "build/env/bin"
FUNCTIONS = {"FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXConversionDecl"}
# A type of an inner namespace, such as `meter::Sampler`, is only declared: no user can make one.
INNER_TYPE = re.compile(r"(?<![\w:])(?!std::|gputally::)[a-z]\w*::")


def cpp(_site):
    for node in syntax_trees():
        if node["kind"] == "NamespaceDecl" and node["name"] == "gputally":
            yield from members(node, "")
    for header in (ROOT / "include/gputally").glob("*.hpp"):
        yield f"#include <gputally/{header.name}>"


def syntax_trees():
    def compiler(flag):
        gcc = TOOLS / f"{platform.machine()}-conda-linux-gnu-g++"
        return subprocess.check_output([gcc, flag], text=True).strip()

    command = [
        *[next(TOOLS.glob("clang-[0-9]*")), "-xc++", "-std=c++20", "-fsyntax-only", "-"],
        *["-I", ROOT / "include", "-Xclang", "-ast-dump=json"],
        *["-Xclang", "-ast-dump-filter=gputally"],
        f"--target={compiler('-dumpmachine')}",
        f"--sysroot={compiler('-print-sysroot')}",
        f"--gcc-install-dir={Path(compiler('-print-libgcc-file-name')).parent}",
    ]
    source = "".join(f'#include "{path}"\n' for path in ROOT.glob("include/gputally/*.hpp"))
    dump = subprocess.check_output(command, input=source, text=True)
    return json.loads("[" + dump.replace("\n}\n{", "\n},{") + "]")


def members(parent, scope):
    is_visible = parent.get("tagUsed") != "class"
    fields = 0
    for node in parent.get("inner", []):
        if node["kind"] == "AccessSpecDecl":
            is_visible = node["access"] != "private"
        elif node["kind"] == "FriendDecl":
            yield from members(node, "")
        elif is_visible and "name" in node and not node.get("isImplicit"):
            fields += node["kind"] == "FieldDecl"
            lines = declaration(node, scope + node["name"], fields)
            yield from (line for line in lines if not INNER_TYPE.search(line))


def declaration(node, name, place):
    kind = node["kind"]
    if kind in FUNCTIONS:
        yield from calls(node, name)
    elif kind == "FunctionTemplateDecl":
        yield from calls(next(each for each in node["inner"] if each["kind"] in FUNCTIONS), name)
    elif kind == "FieldDecl":
        # Initialisers, designated or not, depend on the order.
        yield f"{name} is field {place}, {node['type']['qualType']}"
    elif kind in ("VarDecl", "TypeAliasDecl"):
        yield f"{name} is {node['type']['qualType']}"
    elif kind == "EnumConstantDecl":
        yield name
    elif kind == "EnumDecl" or node.get("completeDefinition"):
        yield name
        for base in node.get("bases", []):
            if base["access"] == "public":
                yield f"{name} is a {base['type']['qualType']}"
        yield from members(node, f"{name}::")
    else:
        assert kind in ("CXXRecordDecl", "CXXDestructorDecl", "NamespaceDecl"), f"a new {kind}"


def calls(function, name):
    """A line for each number of arguments, so that a new one with a default removes none."""
    if function.get("explicitlyDeleted"):
        return
    parameters = [each for each in function.get("inner", []) if each["kind"] == "ParmVarDecl"]
    signature = function["type"]["qualType"]
    result = signature.partition("(")[0].strip()
    ending = " const" if re.search(r"\) const[^()]*$", signature) else ""
    ending += " static" if function.get("storageClass") == "static" else ""
    ending += " pure" if function.get("pure") else ""
    ending += f" -> {result}" if result != "void" else ""
    for count in range(sum("init" not in each for each in parameters), len(parameters) + 1):
        types = ", ".join(each["type"]["qualType"] for each in parameters[:count])
        yield f"{name}({types}){ending}"
