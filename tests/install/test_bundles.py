"""Every binary in the wheel and the tarball needs only what Rocky 8 has, and has its notice."""

import os
import re
import zipfile

import pytest
from installed import ROOT, built, output_of

TOOLCHAIN = (ROOT / "build/env").resolve()
READELF = TOOLCHAIN / f"bin/{os.uname().machine}-conda-linux-gnu-readelf"
SYSTEM_LIBRARY = re.compile(r"(lib(anl|c|dl|gcc_s|m|pthread|rt)|ld-linux-[\w-]+)\.so\.\d")
# From PEP 600's policy for manylinux_2_28.
NEWEST = {"GLIBC": (2, 28), "GCC": (7, 0, 0)}


@pytest.fixture(scope="module", params=["wheel", "tarball"])
def unpacked(request, tmp_path_factory):
    if request.param == "tarball":
        return request.getfixturevalue("tarball")
    folder = tmp_path_factory.mktemp("wheel")
    with zipfile.ZipFile(built("*.whl")) as wheel:
        wheel.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def binaries(unpacked):
    files = [path for path in unpacked.rglob("*") if path.is_file()]
    found = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert {"gputally", "gputallyd", "libstdc++-gputally.so.6"} <= {path.name for path in found}
    return found


def system_versions_needed_by(binary):
    needs = output_of(READELF, "--wide", "--version-info", binary).partition("Version needs")[2]
    for library, versions in re.findall(r"File: (\S+)(.*?)(?=File: |\Z)", needs, re.DOTALL):
        if SYSTEM_LIBRARY.fullmatch(library):
            yield from re.findall(r"Name: (\S+)", versions)


def test_no_symbol_is_newer_than_rocky_8s(binaries):
    versions = {(name, path.name) for path in binaries for name in system_versions_needed_by(path)}
    assert ("GLIBC_2.17", "gputally") in versions
    for name, binary in versions:
        family, _, number = name.partition("_")
        assert tuple(map(int, number.split("."))) <= NEWEST[family], (name, binary)


def test_each_library_is_the_systems_or_bundled(binaries):
    bundled = {path.name for path in binaries}
    for binary in binaries:
        entries = re.findall(r"\((\w+)\) .*\[(.*)\]", output_of(READELF, "--dynamic", binary))
        assert entries, binary
        for kind, value in entries:
            if kind == "NEEDED":
                assert value in bundled or SYSTEM_LIBRARY.fullmatch(value), (binary, value)
            elif kind != "SONAME":
                assert (kind, value[:7], ":" in value) == ("RUNPATH", "$ORIGIN", False), binary


def test_no_file_names_the_checkout(unpacked):
    for path in filter(os.path.isfile, unpacked.rglob("*")):
        content = path.read_bytes()
        assert bytes(ROOT) + b"/" not in content, path
        assert bytes(TOOLCHAIN) not in content, path


def test_the_notices_have_each_licence_in_full(unpacked):
    [path] = unpacked.rglob("THIRD-PARTY-NOTICES.txt")
    notices = dict(re.findall(r"^={80}\n(\S+)((?s:.*?))(?=^={80}$|\Z)", path.read_text(), re.M))
    assert "Victor Zverovich" in notices["fmt"]
    assert "GCC RUNTIME LIBRARY EXCEPTION" in notices["libstdcxx"]
    assert "Apache Software Foundation" in notices["echarts"]
    # Nothing names the last two but other libraries.
    assert {"eigen", "openssl", "libxgboost", "libgomp", "icu"} <= set(notices)
    assert "was not at hand" not in path.read_text()


def test_the_wheel_says_where_it_runs():
    tag = rf"-(cp3\d+)-\1-manylinux_2_28_{os.uname().machine}\.whl$"
    assert re.search(tag, built("*.whl").name)
