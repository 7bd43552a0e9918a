"""The kernel's files for RAPL and a Jetson's rails, under a folder for GPUTALLY_SYSTEM_ROOT."""

import threading
import time
from pathlib import Path

# What Intel's packages commonly have.
RANGE_J = 262_143.328850


def write(path, value):
    """Readers see the old value or the new, as they do in sysfs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    new = path.with_name(f".{path.name}")
    new.write_text(f"{value}\n")
    new.replace(path)


class Zone:
    """A counter that follows `power_w`. At 0 W it only creeps, so a test can add exact amounts."""

    def __init__(self, folder, name, start_j, range_j, power_w):
        self.folder, self.range_j, self.power_w = folder, range_j, power_w or 0.001
        self.start_j, self.start_s = start_j, time.monotonic()
        write(folder / "name", name)
        write(folder / "max_energy_range_uj", round(range_j * 1e6))
        self.update()

    def add(self, energy_j):
        self.start_j += energy_j

    def update(self):
        energy_j = self.start_j + self.power_w * (time.monotonic() - self.start_s)
        write(self.folder / "energy_uj", int(energy_j % self.range_j * 1e6))


class Rapl:
    """Its zones count while it is open as a context."""

    def __init__(self, root, powercap="sys/class/powercap"):
        self.powercap = Path(root) / powercap
        self.zones = []
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.count)

    def folder(self, zone_id):
        """`intel-rapl:0:1` is in `intel-rapl:0`, which is in `intel-rapl`."""
        parts = zone_id.split(":")
        return self.powercap.joinpath(*(":".join(parts[: n + 1]) for n in range(len(parts))))

    def zone(self, zone_id, name, *, start_j=None, range_j=RANGE_J, power_w=0):
        start_j = start_j or 1000 * (1 + len(self.zones))
        self.zones.append(Zone(self.folder(zone_id), name, start_j, range_j, power_w))
        return self.zones[-1]

    def mirror(self, zone_id, name, zone):
        """Another name for the same counter."""
        write(self.folder(zone_id) / "name", name)
        for file in ("energy_uj", "max_energy_range_uj"):
            (self.folder(zone_id) / file).symlink_to(zone.folder / file)

    def count(self):
        while not self.stopping.wait(0.01):
            for zone in self.zones:
                zone.update()

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.thread.join()


def jetson(root, rails_w, *, old_driver=False):
    """A module with these rails, three to a chip, as JetPack 5 or else JetPack 4 shows them."""
    root = Path(root)
    write(root / "etc/nv_tegra_release", "# R35 (release)")
    for place, (name, power_w) in enumerate(rails_w.items()):
        chip, channel = divmod(place, 3)
        if old_driver:
            folder = root / f"sys/bus/i2c/drivers/ina3221x/0-004{chip}/iio:device{chip}"
            write(folder / f"rail_name_{channel}", name)
            write(folder / f"in_power{channel}_input", round(power_w * 1000))
        else:
            folder = root / f"sys/bus/i2c/drivers/ina3221/1-004{chip}/hwmon/hwmon{chip}"
            write(folder / f"in{channel + 1}_label", name)
            write(folder / f"in{channel + 1}_input", 5000)
            write(folder / f"curr{channel + 1}_input", round(power_w * 200))
            write(folder / "in7_label", "sum of shunt voltages")
