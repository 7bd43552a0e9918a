import ctypes
import json
import os
import signal
import subprocess
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from loopback import held_port
from standin import amd_smi, nvml

ROOT = Path(__file__).resolve().parent.parent
pytest_plugins = ["no_skips"]

CALLERS_VARIABLES = [
    *["GPUTALLY_*", "GPUTALLYD_*", "ZEUSD_*", "SLURM_*", "SLURMD_*"],
    *["*_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "GPU_DEVICE_ORDINAL"],
    *["CUDA_HOME", "CUDA_PATH", "LMOD_*", "MODULE*", "RANK", "WORLD_SIZE", "OMPI_*", "PMI_*"],
    *["*_proxy", "*_PROXY"],
]


def hide_the_machine():
    """Keeps the caller's job, settings, proxies and hardware from the tests and what they start."""
    for name in list(os.environ):
        if name != "GPUTALLY_BINARY" and any(fnmatchcase(name, each) for each in CALLERS_VARIABLES):
            del os.environ[name]
    os.environ["GPUTALLY_SITE_SETTINGS"] = os.devnull
    os.environ["GPUTALLY_SYSTEM_ROOT"] = str(ROOT / "build/no-such-root")
    # For fixtures that outlast a test, and change nothing.
    os.environ["GPUTALLY_STATE_DIR"] = str(ROOT / "build/no-such-state")
    os.environ["ROCM_PATH"] = str(amd_smi.rocm_path(26))
    os.environ.update(nvml.environment('{"gpus": []}'))
    # This process's loader has read LD_LIBRARY_PATH already, but takes a library that it holds.
    if nvml.LIBRARY.exists():
        ctypes.CDLL(nvml.LIBRARY)


hide_the_machine()
# A shell starts what it runs in the background with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Gputally:
    """Runs the real binary, away from the settings of whoever runs the tests."""

    def __init__(self, home):
        self.binary = Path(os.environ.get("GPUTALLY_BINARY", ROOT / "build/bin/gputally")).resolve()
        self.home = home
        self._env = os.environ | {"XDG_CONFIG_HOME": str(home)}

    @property
    def env(self):
        return self._env | {"GPUTALLY_STATE_DIR": os.environ["GPUTALLY_STATE_DIR"]}

    def run(self, *args, check=True, stdin=b"", env=None):
        done = subprocess.run(
            [self.binary, *map(str, args)],
            input=stdin,
            capture_output=True,
            env=self.env | (env or {}),
            cwd=self.home,
            timeout=300,
            check=False,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        # Anything else is a crash or a sanitizer's report, whatever the test expects.
        assert done.returncode in ((0,) if check else (0, 1, 2, 3)), done.stderr
        assert "Sanitizer" not in done.stderr
        assert "runtime error:" not in done.stderr
        return done

    def report(self, *args, **options):
        return json.loads(self.run("report", *args, "--json", **options).stdout)

    def error(self, *args, status=1, **options):
        """Returns the message of a command that must fail."""
        done = self.run(*args, check=False, **options)
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        return done.stderr


@pytest.fixture(scope="session")
def gputally(tmp_path_factory):
    return Gputally(tmp_path_factory.mktemp("home"))


@pytest.fixture
def open_folder():
    """A folder that a second user can reach and write to, as pytest's own are not."""
    with tempfile.TemporaryDirectory(prefix="gputally-test-", ignore_cleanup_errors=True) as name:
        Path(name).chmod(0o1777)
        yield Path(name)


@pytest.fixture(autouse=True)
def state_folder(open_folder, monkeypatch):
    """Gives each test journals and simulated GPUs of its own."""
    monkeypatch.setenv("GPUTALLY_STATE_DIR", str(open_folder))
    return open_folder


@pytest.fixture
def own_port():
    """Of 127.0.0.1. It refuses connections until the test starts a server there."""
    with held_port() as port:
        yield port


@pytest.fixture
def nvidia(tmp_path_factory, open_folder):
    """Makes a machine of `standin.nvml.Gpu`s. A process that is given its `env` sees them."""

    def make(*gpus, **options):
        folder = tmp_path_factory.mktemp("nvml")
        if options.get("is_shared"):
            folder = open_folder / folder.name
            folder.mkdir()
            folder.chmod(0o755)
        return nvml.NvmlStandIn(folder, *gpus, **options)

    return make


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("the real samples in ../shared/data are not here")
    return folder


@pytest.fixture(scope="session")
def cuda_env():
    """Its `bin` has NVIDIA's real ncu, nvprof and nvcc."""
    folder = ROOT / "build/cuda-env"
    if not (folder / "environment.yml").exists():
        pytest.skip("NVIDIA's tools are not installed; run make cuda-environment")
    return folder


@pytest.fixture(scope="session")
def nsys(cuda_env):
    """The real one. gputally takes it from `GPUTALLY_NSYS`."""
    importer = next(cuda_env.glob("nsight-compute*/host/*/QdstrmImporter"))
    if "not found" in subprocess.check_output(["ldd", importer], text=True):
        pytest.skip("nsys cannot write its reports without the system's libdw")
    return next(cuda_env.glob("nsight-compute*/host/target-linux-*/nsys"))


@pytest.fixture(scope="session")
def frameworks_python():
    """The interpreter that has PyTorch, Transformers, Lightning and Zeus."""
    if not (ROOT / "build/test-env/environment.yml").exists():
        pytest.skip("the frameworks are not installed; run make test-environment")
    return ROOT / "build/test-env/bin/python"
