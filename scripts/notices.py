"""Writes the licences of all that is compiled into gputally or bundled with it."""

import argparse
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bundle import ENVIRONMENT, private_name

ROOT = Path(__file__).resolve().parent.parent
PAGE_PACKAGES = ["echarts", "zrender", "tslib", "@fontsource-variable/inter"]
# GCC's libraries come with only their exception to the GPL, whose text this package has.
GPL_HOLDER = "binutils_impl"
NO_TEXT = "The text of this licence was not at hand; the package has it."
PREFACE = """\
gputally is under the Apache License 2.0; see LICENSE. It holds the works below, unchanged but for
the private names that bundled libraries and their symbols are given. Those with a build number are
conda-forge's packages, whose recipes at https://github.com/conda-forge say where the source is.

The shipped predictor is fitted to data of GPUMemNet (CC BY 4.0, Ehsan Yousefzadeh-Asl-Miandoab, IT
University of Copenhagen), NeuSight (MIT) and LLM Foundry (Apache-2.0, MosaicML). The published
figures that a report compares with are from AcmeTrace (CC BY 4.0, Shanghai AI Laboratory) and from
Li et al., HPCA 2022.
"""


@dataclass(frozen=True)
class Work:
    title: str
    licence: str
    texts: list[Path]


def compiled_in() -> set[str]:
    """The packages that environment.yml lists as libraries."""
    section = (ROOT / "environment.yml").read_text().partition("  # Libraries\n")[2]
    return {"nanobind", *re.findall(r"^  - ([\w.+-]+)", section.partition("\n  # ")[0], re.M)}


def originals_of(folder: Path) -> set[Path]:
    """A library's name may be a link that belongs to another package than its file does."""
    return {
        library.resolve().relative_to(ENVIRONMENT)
        for library in (ENVIRONMENT / "lib").glob("*.so*")
        if (folder / private_name(library.name)).exists()
    }


def conda_works(bundled: set[Path]) -> Iterator[Work]:
    wanted = compiled_in()
    for path in sorted(ENVIRONMENT.glob("conda-meta/*.json")):
        package = json.loads(path.read_text())
        files = [Path(name) for name in package["files"]]
        in_cache = Path(package["extracted_package_dir"], "info/licenses")
        if package["name"].startswith(GPL_HOLDER):
            gpl = list(in_cache.glob("COPYING3"))
            yield Work("The GNU General Public License, for GCC's libraries", "GPL-3.0-only", gpl)
        elif package["name"] in wanted or bundled.intersection(files):
            texts = sorted(text for text in in_cache.rglob("*") if text.is_file()) or [
                ENVIRONMENT / file for file in files if file.is_relative_to("share/licenses")
            ]
            title = f"{package['name']} {package['version']}, build {package['build']}"
            yield Work(title, package["license"], texts)


def page_works() -> Iterator[Work]:
    for name in PAGE_PACKAGES:
        folder = ROOT / "web/node_modules" / name
        package = json.loads((folder / "package.json").read_text())
        patterns = ("LICENSE*", "NOTICE*", "licenses/*")
        texts = [text for pattern in patterns for text in sorted(folder.glob(pattern))]
        yield Work(f"{name} {package['version']}", package["license"], texts)


def notice_of(work: Work) -> str:
    texts = [text.read_text(errors="replace").strip() for text in work.texts]
    is_public_domain = work.licence == "blessing"  # SQLite's
    fallback = "It is in the public domain." if is_public_domain else NO_TEXT
    return "\n\n".join([f"{'=' * 80}\n{work.title} ({work.licence})", *(texts or [fallback])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, help="the folder that bundle.py filled")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    notices = map(notice_of, [*conda_works(originals_of(arguments.libraries)), *page_works()])
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_text("\n\n".join([PREFACE, *notices]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
