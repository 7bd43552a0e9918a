"""The README and the pages under docs/, taken apart."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
PAGES = [README, ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]

FENCE = re.compile(r"^ *```(\w*)\n((?s:.*?))^ *```$", re.M)


@dataclass
class Block:
    language: str
    text: str


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(text):
    return [Block(*found) for found in FENCE.findall(text)]


def prose(text):
    return FENCE.sub("", text)
