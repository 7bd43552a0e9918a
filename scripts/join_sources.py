"""Sorts C++ sources into batches that can be compiled as one, and prints `BATCH=SOURCE` for each.

Most of a compile, and of a run of clang-tidy, goes on headers, which a batch reads only once. A
batch holds sources of one target, none of which mentions a name that another keeps to itself. So
no source means anything else for being joined, and none has to mind its neighbours' names.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

MOST_SOURCES = 18

COMMENT_OR_TEXT = re.compile(
    r"""//.*|R"(\w*)\((?s:.*?)\)\1"|(?<!\w)'(?:\\.|[^'])+'|"(?:\\.|[^"\\\n])*\""""
)
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.DOTALL | re.MULTILINE)
# clang-format starts whatever a namespace declares in the first column.
DECLARATION = re.compile(
    r"^(?!template|using |namespace |[A-Z_]+\()[a-zA-Z\[][^(){=;]*", re.MULTILINE
)
ALIAS = re.compile(r"^(?:using|namespace) (\w+) =", re.MULTILINE)
USED_ENUM = re.compile(r"^using enum (.*);", re.MULTILINE)
TYPE = re.compile(r"(?:struct|class|enum class|enum) (\w+)")
UNQUALIFIED_NAME = re.compile(r"(?<![.\w])(?<!->)(?<!std::)[A-Za-z_]\w*")
# Their effect would reach into the next source.
CONTAGIOUS = re.compile(r"^#\s*(define|pragma)\b|^using namespace (?!nb::|std::)", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    path: Path
    own_names: frozenset[str]
    mentions: frozenset[str]
    used_enums: frozenset[str]
    must_be_alone: bool

    def suits(self, other: "Source") -> bool:
        return not (
            self.must_be_alone
            or other.must_be_alone
            or self.used_enums != other.used_enums
            or self.own_names & other.mentions
            or other.own_names & self.mentions
        )


def names_declared_in(code: str) -> set[str]:
    names = set(ALIAS.findall(code)) - {"fs", "nb"}  # These mean the same everywhere.
    for start in DECLARATION.findall(code):
        kind = TYPE.match(start)
        names.update([kind[1]] if kind else re.findall(r"(?<![:\w])(\w+)\s*$", start))
    return names


def read_source(path: Path) -> Source:
    text = path.read_text(encoding="utf-8")
    unnamed = "".join(UNNAMED_NAMESPACE.findall(text))
    return Source(
        path,
        own_names=frozenset(names_declared_in(COMMENT_OR_TEXT.sub("", unnamed))),
        mentions=frozenset(UNQUALIFIED_NAME.findall(COMMENT_OR_TEXT.sub("", text))),
        used_enums=frozenset(USED_ENUM.findall(text)),
        must_be_alone=bool(CONTAGIOUS.search(text)),
    )


def batches_of(sources: list[Source]) -> list[list[Source]]:
    batches: list[list[Source]] = []
    for source in sources:
        for batch in batches:
            if len(batch) < MOST_SOURCES and all(map(source.suits, batch)):
                batch.append(source)
                break
        else:
            batches.append([source])
    return batches


def main(arguments: list[str]) -> None:
    paths = sorted(map(Path, arguments), key=lambda path: (path.parent, path.name))
    for batch in batches_of([read_source(path) for path in paths]):
        if len(batch) == 1:
            continue
        first = batch[0].path
        name = f"{first.parent.parent.name}_{first.parent.name}_{first.stem}"
        print(*(f"{name}={source.path}" for source in batch), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
