"""The tarball, away from the checkout."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from installed import ROOT, check_help_files, check_reports, output_of

TOOLCHAIN = ROOT / "build/env"
TRIPLE = f"{os.uname().machine}-conda-linux-gnu"


def test_the_command_reports(tarball, tmp_path):
    check_reports([tarball / "bin/gputally", "report", "--json"], tmp_path)


def test_through_a_link(tarball, tmp_path):
    (tmp_path / "link").symlink_to(tarball / "bin/gputally")
    check_reports([tmp_path / "link", "report", "--json"], tmp_path)


def test_on_glibc_2_28(tarball, tmp_path):
    """The toolchain's sysroot has that very loader and its libraries."""
    old = TOOLCHAIN / TRIPLE / "sysroot/lib64"
    shutil.copy(TOOLCHAIN / "lib/libgcc_s.so.1", tmp_path)
    loader = [old / "ld-2.28.so", "--inhibit-cache", "--library-path", f"{old}:{tmp_path}"]
    assert f"{old}/libc.so.6" in output_of(*loader, "--list", tarball / "bin/gputally")
    check_reports([*loader, tarball / "bin/gputally", "report", "--json"], tmp_path)
    assert "--socket-path" in output_of(*loader, tarball / "bin/gputallyd", "serve", "--help")


def test_completions_and_man_pages_come_too(tarball):
    check_help_files(tarball / "share")


@pytest.mark.parametrize("system", ["Environment Modules", "Lmod"])
@pytest.mark.parametrize("is_linked", [False, True])
def test_the_module_file(tarball, tmp_path, request, system, is_linked):
    if system == "Lmod":
        program = request.getfixturevalue("cuda_env") / "lmod/lmod/libexec/lmod"
    elif not (program := Path("/usr/lib/modulecmd.tcl")).exists():
        pytest.skip("Debian's environment-modules is not installed")
    modules = tarball / "share/modulefiles"
    if is_linked:
        [version] = (modules / "gputally").iterdir()
        modules = tmp_path / "site"
        (modules / "gputally").mkdir(parents=True)
        (modules / "gputally" / version.name).symlink_to(version)
    script = 'eval "$("$0" sh load gputally)" && command -v gputally'
    env = {"MODULEPATH": str(modules), "HOME": str(tmp_path), "PATH": os.defpath}
    assert output_of("sh", "-c", script, program, **env) == f"{tarball}/bin/gputally\n"


@pytest.fixture
def system_compiler():
    """It has another libstdc++ than ours, as a user's will."""
    return shutil.which("g++", path=os.defpath) or pytest.skip("the system has no g++")


@pytest.mark.parametrize("whose", ["conda", "system"])
def test_a_cmake_project_finds_the_library(tarball, tmp_path, request, whose):
    compiler = TOOLCHAIN / f"bin/{TRIPLE}-g++"
    if whose == "system":
        compiler = request.getfixturevalue("system_compiler")
    project = shutil.copytree(ROOT / "examples/cmake", tmp_path / "project")
    cmake, build = TOOLCHAIN / "bin/cmake", tmp_path / "build"
    options = [f"-DCMAKE_PREFIX_PATH={tarball}", f"-DCMAKE_CXX_COMPILER={compiler}"]
    output_of(cmake, "-S", project, "-B", build, *options, PATH=os.defpath)
    output_of(cmake, "--build", build, PATH=os.defpath)
    check_reports([build / "metered_report"], tmp_path)

    failed = subprocess.run([build / "metered_report", "absent.txt"], capture_output=True)
    assert (failed.returncode, b"absent.txt" in failed.stderr) == (1, True)


def test_exceptions_and_leases_work_across_the_library(tarball, tmp_path, system_compiler):
    (tmp_path / "main.cpp").write_text("""
#include <cstdio>
#include <exception>
#include <gputally/lease.hpp>
#include <gputally/report.hpp>
int main() {
  try { gputally::Report({"--no-such-flag"}); } catch (const std::exception&) { std::printf("[1"); }
  gputally::GpuLease lease;
  lease.set_power_limit_w(250);
  std::printf(", %d]", std::uncaught_exceptions());
}
""")
    library = [
        f"-I{tarball}/include",
        f"-L{tarball}/lib",
        f"-Wl,-rpath,{tarball}/lib",
        "-lgputally",
    ]
    output_of(
        system_compiler, "-std=c++20", tmp_path / "main.cpp", "-o", tmp_path / "main", *library
    )
    # The lease's guard is the command, which is not on PATH.
    assert json.loads(output_of(tmp_path / "main", GPUTALLY_SIMULATE="1", PATH="/none")) == [1, 0]
