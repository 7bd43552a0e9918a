"""Zeus's power-limit optimiser and setters: the same as Zeus's, but for its weak points."""

import json

import pytest
from standin.nvml import Gpu

# By hand, the costs with η = 0.5 are 3000, 2905, 2910 and 3500.
SWEEP = [(300, 10.0, 3000.0), (250, 10.2, 2750.0), (200, 11.4, 2400.0), (150, 15.0, 2500.0)]
MEASUREMENTS = [{"power_limit": w, "energy": j, "time": s} for w, s, j in SWEEP]

PRELUDE = """
import json, sys, time, warnings
from zeus.monitor import ZeusMonitor
from zeus.optimizer.power_limit import Done, Energy, GlobalPowerLimitOptimizer
seen = warnings.catch_warnings(record=True).__enter__()
def tell(**found):
    own = [str(w.message) for w in seen if w.message.id.startswith(("power", "profile"))]
    print(json.dumps({"warnings": own, **found}))
"""


@pytest.fixture
def driver(nvidia):
    return nvidia(
        Gpu(
            power_w=300,
            limit_w=280,
            min_limit_w=150,
            max_power_w=300,
            default_limit_w=290,
            tick_s=0,
        )
    )


def test_the_same_program_sweeps_and_chooses_as_under_zeus(ours, theirs, driver, tmp_path):
    rows = [f"{at},__GlobalPowerLimitOptimizer_{w},{s},{j}\n" for at, (w, s, j) in enumerate(SWEEP)]
    log = tmp_path / "log.csv"
    log.write_text("".join(["start_time,window_name,elapsed_time,gpu0_energy\n", *rows]))

    # Both choose from the profile that gputally.zeus saves.
    found = ours.run("power_limit.py", log, ours.folder / "saved.json", env=driver.env)
    assert (found["saved"], found["states"][-1]) == (MEASUREMENTS, ["Done", 250_000])
    assert found["choices"] == [200_000, 300_000, 200_000, 150_000, 250_000]
    assert driver.settings().limit_w == 280
    assert theirs.run("power_limit.py", log, ours.folder / "saved.json", env=driver.env) == found
    assert driver.settings().limit_w == 300


@pytest.mark.parametrize("epoch_steps", [1, 3])
def test_finishes_in_short_epochs_and_leaves_evaluation_out(ours, driver, epoch_steps):
    program = f"""{PRELUDE}
class Watched(ZeusMonitor):
    without_evaluation_s = 0
    def begin_window(self, *arguments, **options):
        self.holds_evaluation = False
        super().begin_window(*arguments, **options)
    def end_window(self, *arguments, **options):
        result = super().end_window(*arguments, **options)
        self.without_evaluation_s += 0 if self.holds_evaluation else result.time
        return result
monitor = Watched()
optimizer = GlobalPowerLimitOptimizer(monitor, Energy(), 0, 0, 4, 150)
while not isinstance(optimizer.state, Done):
    for _ in range({epoch_steps}):
        optimizer.on_step_begin()
        time.sleep(0.005)
        optimizer.on_step_end()
    monitor.holds_evaluation = True
    optimizer.on_epoch_end()
tell(measured=list(map(vars, optimizer.measurements)), training_s=monitor.without_evaluation_s)
"""
    found = ours.run(program, env=driver.env)
    assert [each["power_limit"] for each in found["measured"]] == [300, 150]
    times_s = [each["time"] for each in found["measured"]]
    assert min(times_s) >= 0.02
    assert sum(times_s) == pytest.approx(found["training_s"])
    assert (found["warnings"], driver.settings().limit_w) == ([], 280)


def test_a_program_that_needs_no_sweep_gets_a_search(ours):
    program = f"""{PRELUDE}
from gputally import simulate_work
optimizer = GlobalPowerLimitOptimizer(ZeusMonitor(), Energy(), pl_step=100)
while not isinstance(optimizer.state, Done):
    for _ in range(30):  # With epochs so short, Zeus would never finish.
        optimizer.on_step_begin()
        simulate_work(0.02)
    optimizer.on_epoch_end()
least_j = min(each.energy for each in optimizer.measurements)
tell(chosen_mw=optimizer.state.optimal_power_limit, least_j=least_j)
"""
    found = ours.run(program, env={"GPUTALLY_SIMULATE": "1"})
    # By the simulated GPU's model, 40 steps take 191 J at 200 W, and 240 J at 300 W and 400 W.
    assert found == {"warnings": [], "chosen_mw": 200_000, "least_j": pytest.approx(191, rel=0.25)}


def test_one_short_epoch_does_not_hide_the_time_between_steps_for_good(ours, driver):
    program = f"""{PRELUDE}
optimizer = GlobalPowerLimitOptimizer(ZeusMonitor(), Energy(), 0, 0, 10, 150)
for step in range(40):
    optimizer.on_step_begin()
    optimizer.on_step_end()
    time.sleep(0.01)  # Loading the next batch.
    if step in (2, 3):
        optimizer.on_epoch_end()
tell(times_s=[each.time for each in optimizer.measurements])
"""
    assert ours.run(program, env=driver.env)["times_s"][1] >= 0.1


def test_searches_sweeps_and_setters_share_a_gpu_as_under_zeus(ours, driver):
    program = f"""{PRELUDE}
from zeus.device import get_gpus
monitor, gpus, found = ZeusMonitor(), get_gpus(), []
def train_until(optimizer, is_over):
    while not isinstance(optimizer.state, Done) and not is_over():
        optimizer.on_step_begin()
        time.sleep(0.005)
    found.append(type(optimizer.state).__name__)
def is_capped():
    return gpus.get_power_management_limit(0) < 280_000

first = GlobalPowerLimitOptimizer(monitor, Energy(), pl_step=150)
train_until(first, is_capped)
second = GlobalPowerLimitOptimizer(monitor, Energy(), pl_step=150)
found.append(gpus.get_power_management_limit(0))
train_until(second, is_capped)
gpus.set_power_management_limit(0, 290_000)
found.append(gpus.get_power_management_limit(0))
for optimizer in second, GlobalPowerLimitOptimizer(monitor, Energy(), pl_step=150):
    train_until(optimizer, lambda: False)
    found.append([each.power_limit for each in optimizer.measurements])
tell(found=found)
"""
    searches, sweeps = ["Profiling", 280_000, "Profiling", 290_000], ["Done", [300, 150]] * 2
    assert ours.run(program, env=driver.env) == {"warnings": [], "found": searches + sweeps}
    assert driver.settings().limit_w == 280


def test_a_sweep_goes_on_in_the_next_training(ours, driver):
    program = f"""{PRELUDE}
optimizer = GlobalPowerLimitOptimizer(ZeusMonitor(), Energy(), 0, 1, 4, 50)
for training in range(4):
    for _ in range(7):
        optimizer.on_step_begin()
        time.sleep(0.005)
    optimizer.on_train_end()
tell(limits_w=[each.power_limit for each in optimizer.measurements])
"""
    assert ours.run(program, env=driver.env)["limits_w"] == [300, 250, 200, 150]


@pytest.mark.parametrize("warmup_steps", [10, 5], ids=["search", "sweep"])
def test_without_permission_it_warns_and_the_job_goes_on(ours, driver, warmup_steps):
    program = f"""{PRELUDE}
optimizer = GlobalPowerLimitOptimizer(ZeusMonitor(), warmup_steps={warmup_steps})
while not isinstance(optimizer.state, Done):
    optimizer.on_step_begin()
    time.sleep(0.01)
tell(state=repr(optimizer.state))
"""
    found = ours.run(program, env=driver.unprivileged_env)
    assert (found["state"], driver.history()) == ("Done(optimal_power_limit=None)", [])
    [warning] = found["warnings"]
    assert "administrator" in warning


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        ({"gputally": {"schema": 1, "gpu_model": "Another"}}, "Ready"),
        ({"measurements": [{"power_limit": 700, "energy": 1, "time": 1}]}, "Ready"),
        ({"gputally": {"schema": 2}}, "a newer gputally"),
        ({"measurements": [{"power_limit": 200, "energy": 0, "time": 1}]}, "positive"),
        ({"measurements": [{"power_limit": 200}]}, "lacks 'energy'"),
    ],
)
def test_a_profile_of_other_gpus_or_a_damaged_one_is_not_used(ours, driver, content, outcome):
    text = json.dumps({"measurements": MEASUREMENTS} | content)
    (ours.folder / "profile.json").write_text(text)
    program = f"""{PRELUDE}
try: tell(outcome=repr(GlobalPowerLimitOptimizer(ZeusMonitor(), profile_path="profile.json").state))
except ValueError as error: tell(outcome=str(error))
"""
    found = ours.run(program, env=driver.env)
    assert outcome in found["outcome"]
    assert len(found["warnings"]) == (outcome == "Ready")
    assert driver.history() == []


def test_the_setters_do_as_zeuss_and_are_undone_at_the_end(ours, theirs, driver):
    program = """
import json
from zeus.device import get_gpus
from zeus.device.gpu import ZeusGPUInvalidArgError
gpus = get_gpus()
found = [gpus.get_power_management_limit_constraints(0), gpus.get_supported_memory_clocks(0)]
found += [gpus.get_supported_graphics_clocks(0, mhz) for mhz in (1215, 405)]
gpus.set_power_management_limit(0, 210_000)
found.append(gpus.get_power_management_limit(0))
try: gpus.set_power_management_limit(0, 900_000)
except ZeusGPUInvalidArgError: found.append("refused")
gpus.set_persistence_mode(0, False)
found.append(gpus.get_persistence_mode(0))
gpus.set_gpu_locked_clocks(0, 780, 990)
gpus.set_memory_locked_clocks(0, 405, 405)
gpus.reset_gpu_locked_clocks(0)
gpus.reset_memory_locked_clocks(0)
gpus.reset_power_management_limit(0)
print(json.dumps(found))
"""
    before = driver.settings()
    found = ours.run(program, env=driver.env)
    assert driver.settings() == before
    changes = [(change.name, change.value) for change in driver.history()]
    assert theirs.run(program, env=driver.env) == found
    theirs_changes = [(change.name, change.value) for change in driver.history()[len(changes) :]]
    assert changes[: len(theirs_changes)] == theirs_changes
    assert len(theirs_changes) == 7
