"""CPU, DRAM and platform energy, through the meter."""

import ctypes
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from meter_warnings import warning_ids
from standin.sysfs import RANGE_J, Rapl, write
from users import NOBODY

from gputally import Error, Meter

pytestmark = pytest.mark.filterwarnings("ignore::gputally.MeterWarning")


def measure(rapl, *steps, **options):
    """A window in which each step, a dict of zones' joules, is added in turn."""
    with rapl:
        meter = Meter(gpus=[], **options)
        with meter.window("job") as window:
            for step in [{}, *steps]:
                for zone, energy_j in step.items():
                    zone.add(energy_j)
                    wait_until_shown(zone)
                for _ in range(3):
                    window.read()
        return meter, window.read()


def wait_until_shown(zone):
    """The second write from now is sure to have begun after now."""
    for _ in range(2):
        before = (zone.folder / "energy_uj").read_text()
        while (zone.folder / "energy_uj").read_text() == before:
            time.sleep(0.001)


def joules(value, window):
    """If the stand-in's thread is late with a value, the meter guesses that step, and says so."""
    return pytest.approx(value, abs=0.05 + sum(each.uncertainty_j for each in window.devices))


def faults(meter):
    """But for a counter that stood still, as it truly does while that thread is late."""
    return [id for id in warning_ids(meter) if id != "counter-frozen"]


def test_a_read_just_after_a_wrap_and_each_zone_on_its_own_range(root):
    rapl = Rapl(root)
    package = rapl.zone("intel-rapl:0", "package-0", start_j=RANGE_J - 2)
    dram = rapl.zone("intel-rapl:0:0", "dram", start_j=65_711, range_j=65_712)
    meter, window = measure(rapl, {package: 4.3, dram: 1.5})
    assert (window.cpu_energy_j, window.dram_energy_j) == (joules(4.3, window), joules(1.5, window))
    assert faults(meter) == []


def test_nested_zones_and_the_mmio_mirror_are_not_added(root):
    """The figures of mlco2/codecarbon/pull/950, which were summed to 14.44."""
    rapl = Rapl(root)
    step = {
        rapl.zone("intel-rapl:0", "package-0"): 3.78,
        rapl.zone("intel-rapl:0:0", "core"): 0.84,
        rapl.zone("intel-rapl:0:1", "uncore"): 0.21,
        rapl.zone("intel-rapl:1", "psys"): 9.61,
        rapl.zone("intel-rapl-mmio:0", "package-0"): 3.78,
    }
    meter, window = measure(rapl, step)
    assert [device.kind for device in meter.devices] == ["cpu", "board"]
    assert window.cpu_energy_j == joules(3.78, window)
    assert window.board_energy_j == joules(9.61, window)
    assert window.dram_energy_j is None


def test_mirrored_dies_count_once(root):
    write(root / "proc/cpuinfo", "processor\t: 0\nmodel name\t: AMD Ryzen Threadripper 1950X")
    rapl = Rapl(root)
    die = rapl.zone("intel-rapl:0", "package-0-die-0")
    rapl.mirror("intel-rapl:1", "package-0-die-1", die)
    meter, window = measure(rapl, {die: 6.8})
    assert window.cpu_energy_j == joules(6.8, window)
    assert [device.name for device in meter.devices] == ["AMD Ryzen Threadripper 1950X"]


def test_dies_with_counters_of_their_own_add_up_across_wraps(root):
    rapl = Rapl(root)
    first = rapl.zone("intel-rapl:0", "package-0-die-0", start_j=RANGE_J - 1)
    second = rapl.zone("intel-rapl:1", "package-0-die-1", start_j=RANGE_J - 6)
    other = rapl.zone("intel-rapl:2", "package-1")
    meter, window = measure(rapl, {first: 3}, {second: 5}, {second: 2, other: 4})
    assert [device.energy_j for device in window.devices] == [joules(10, window), joules(4, window)]
    assert faults(meter) == []


@pytest.mark.parametrize("leap_j", [-999, 2000], ids=["reset", "spike"])
def test_a_35_w_package_never_draws_kilowatts(root, leap_j):
    rapl = Rapl(root)
    package = rapl.zone("intel-rapl:0", "package-0", start_j=1000)
    write(package.folder / "constraint_0_max_power_uw", 35_000_000)
    meter, window = measure(rapl, {package: leap_j}, {package: 0.3})
    assert window.cpu_energy_j == joules(0.3, window)
    assert faults(meter) == ["counter-jumped"]


def test_a_counter_that_never_moves_is_missing_and_not_zero(root):
    Rapl(root).zone("intel-rapl:0", "package-0")
    meter = Meter(gpus=[])
    with meter.window("job") as window:
        time.sleep(0.01)
    assert window.cpu_energy_j is None
    assert "counter-frozen" in warning_ids(meter)


def test_packages_are_chosen_by_their_names(root):
    rapl = Rapl(root, powercap="zeus_sys/class/powercap")
    step = {
        rapl.zone("intel-rapl:0", "package-1"): 2,
        rapl.zone("intel-rapl:0:0", "dram"): 1,
        rapl.zone("intel-rapl:1", "package-0"): 5,
    }
    _, window = measure(rapl, step, cpus=[1])
    assert (window.cpu_energy_j, window.dram_energy_j) == (joules(2, window), joules(1, window))
    with pytest.raises(Error, match="CPU 2: there is no such package"):
        Meter(gpus=[], cpus=[2])


@contextmanager
def without_root():
    """For this thread's files only. For anyone but root it changes nothing."""
    set_file_user = ctypes.CDLL(None).setfsuid
    set_file_user(NOBODY)
    try:
        yield
    finally:
        set_file_user(os.geteuid())


def test_permission_denied_is_explained_and_nothing_is_guessed(root, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        monkeypatch.setenv("GPUTALLY_SYSTEM_ROOT", folder)
        (Rapl(folder).zone("intel-rapl:0", "package-0").folder / "energy_uj").chmod(0)
        with without_root():
            meter = Meter(gpus=[])
        with pytest.raises(Error, match="you may not read"), without_root():
            Meter(gpus=[], cpus=[0])
    [warning] = meter.warnings
    assert (warning.id, meter.devices) == ("rapl-permission", [])
    assert "chmod g+r" in warning.remedy


def test_a_machine_without_zones_objects_only_if_a_cpu_is_asked_for(root):
    assert warning_ids(Meter(gpus=[])) == []
    with pytest.raises(Error, match="no RAPL zones"):
        Meter(gpus=[], cpus=[0])
