"""What is public stays public. docs/stability.md says how to record, and what is promised."""

import importlib
import os
import re
from pathlib import Path

import pytest
import surface_commands
import surface_cpp
import surface_json
import surface_python
import surface_servers

RECORDS = Path(__file__).parent / "records"
GONE = "Promised, but gone. Users' programs rely on these, so bring them back"
NEW = "New, and not yet recorded. If these are meant to be public, run `make promises`"
SURFACES = {
    "cpp": surface_cpp.cpp,
    "environment": surface_commands.environment,
    "flags": surface_commands.flags,
    "json-cluster": surface_json.cluster,
    "json-measuring": surface_json.measuring,
    "json-predict": surface_json.predict,
    "json-profile": surface_json.profile,
    "json-tune": surface_json.tune,
    "metrics": surface_servers.metrics,
    "python": surface_python.python,
    "routes": surface_servers.routes,
    "settings": surface_commands.settings,
    "sql": surface_commands.sql,
}


def complaints(record, found, *, may_add=False):
    recorded = set(record.read_text().splitlines())
    if may_add:
        recorded |= found
        record.write_text("".join(f"{line}\n" for line in sorted(recorded)))
    headings = {GONE: recorded - found, NEW: found - recorded}
    return [
        "\n  ".join([f"{record.name}: {heading}:", *sorted(lines)])
        for heading, lines in headings.items()
        if lines
    ]


@pytest.mark.parametrize("name", SURFACES)
def test_the_surface_is_as_recorded(site, name):
    found = set(SURFACES[name](site))
    assert found
    may_add = "RECORD_PROMISES" in os.environ
    if wrong := complaints(RECORDS / f"{name}.txt", found, may_add=may_add):
        pytest.fail("\n".join(wrong), pytrace=False)


def test_pythons_names_can_be_imported():
    """The record is from the source, where a name that is loaded lazily could be only on paper."""
    of_frameworks = (".lightning", ".torch", ".transformers")
    for name in surface_python.SOURCES:
        if "._" not in name and not name.endswith(of_frameworks):
            module = importlib.import_module(name)
            assert [
                each for each in surface_python.exports(name) if not hasattr(module, each)
            ] == []


def test_every_record_is_checked():
    assert {path.stem for path in RECORDS.iterdir()} == SURFACES.keys()


def test_every_command_with_json_has_a_case(site):
    flags = site.run("completion list")
    commands = set(re.findall(r"^gputally (.*) --(?:json|summary VALUE)$", flags, re.MULTILINE))
    recorded = "".join(path.read_text() for path in RECORDS.glob("json-*"))
    assert len(commands) > 20
    assert commands <= set(re.findall(r"^(.*?): ", recorded, re.MULTILINE))


def test_recording_adds_and_never_removes(tmp_path):
    record = tmp_path / "record.txt"
    record.write_text("kept\nlost\n")
    gone, new = complaints(record, {"kept", "added"})
    assert re.fullmatch(r".*but gone.*\n  lost", gone)
    assert re.fullmatch(r".*not yet recorded.*\n  added", new)

    assert complaints(record, {"kept", "added"}, may_add=True) == [gone]
    assert record.read_text() == "added\nkept\nlost\n"
