"""Which NVIDIA GPUs are found and what their sensors say, as `doctor` shows it."""

import json
import os

import pytest
from standin.nvml import Gpu, Status

ACTIVITY = {
    "engine_active_pct": 81,
    "sm_active_pct": 62,
    "sm_occupancy_pct": 23,
    "tensor_active_pct": 44,
    "dram_active_pct": 35,
}
BARE = ["Init", "GetCount", "GetHandleByIndex"]


@pytest.fixture
def doctor(gputally):
    def run(driver, *flags, **env):
        return json.loads(gputally.run("doctor", "--json", *flags, env=driver.env | env).stdout)

    return run


def indices(result):
    return [device["index"] for device in result["devices"]]


def problems(result):
    return [notice["id"] for notice in result["notices"] if not notice["id"].startswith("rapl")]


def sensors(result, device="GPU 0"):
    """Each sensor's value or, if it has none, its state."""
    rows = [row for row in result["sensors"] if row["device"] == device]
    return {row["sensor"]: row["state"] if row["value"] is None else row["value"] for row in rows}


def test_reads_every_sensor_in_its_unit(doctor, nvidia):
    described = {
        "average_power_w": 301.5,
        "gpu_memory_power_w": 41.25,
        "power_limit_w": 650,
        "gpu_util_pct": 87,
        "memory_util_pct": 33,
        "memory_used_mib": 70_000,
        "memory_total_mib": 81_559,
        "gpu_temperature_c": 64,
        "memory_temperature_c": 71,
        "sm_clock_mhz": 1980,
        "memory_clock_mhz": 2619,
    } | ACTIVITY
    driver = nvidia(
        Gpu(312.125, sensors=described, pci_address="0000:c1:00.0", processes=[(7, 10), (8, None)])
    )
    result = doctor(driver, "--gpm")
    read = sensors(result)
    assert read.pop("energy_j") > 5e6
    assert read == described | {"power_w": 312.125}
    [device] = result["devices"]
    assert (device["uuid"], device["pci_address"]) == (driver.uuid(0), "0000:c1:00.0")
    assert (device["energy_from"], device["processes"], device["share"]) == ("counter", 2, 1)
    assert problems(result) == []
    assert driver.calls()["Init"] == 1


def test_leaves_gpm_alone_unless_asked(doctor, nvidia):
    driver = nvidia(Gpu(sensors=ACTIVITY), Gpu())
    assert "sm_active_pct" not in sensors(doctor(driver))
    assert not any(name.startswith("Gpm") for name in driver.calls())
    assert sensors(doctor(driver, "--gpm"), "GPU 1")["sm_active_pct"] == "unsupported"
    assert driver.calls()["GpmSampleAlloc"] == driver.calls()["GpmSampleFree"] == 2


@pytest.mark.parametrize(
    ("bits", "reason"),
    # From nvml.h. A thermal slowdown by the hardware sets 0x8 too.
    [(0x1, "none"), (0x4, "power-cap"), (0x48, "heat"), (0x88, "hardware"),
     (0x22, "heat, clock-setting")],
)  # fmt: skip
def test_names_why_clocks_are_held_down(doctor, nvidia, bits, reason):
    result = doctor(nvidia(Gpu(clock_reasons=bits)))
    assert result["devices"][0]["throttled_by"] == reason
    assert ("throttled" in problems(result)) == (bits >= 0x8)


def test_lists_more_processes_than_it_first_has_room_for(doctor, nvidia):
    driver = nvidia(Gpu(processes=[(pid, 1) for pid in range(1, 301)]))
    assert doctor(driver)["devices"][0]["processes"] == 300


def test_falls_back_to_an_old_drivers_functions(doctor, nvidia):
    newer = [
        *["nvmlInit_v2", "nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2"],
        *["nvmlDeviceGetMemoryInfo_v2", "GetTemperatureV", "GetCurrentClocksEventReasons"],
        *["nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetComputeRunningProcesses_v2"],
        *["GetFieldValues", "GetEnforcedPowerLimit"],
    ]
    result = doctor(nvidia(Gpu(clock_reasons=4, processes=[(1, 2), (3, 4)]), missing=newer))
    read = sensors(result)
    assert (read["power_w"], read["power_limit_w"], read["gpu_temperature_c"]) == (200, 400, 60)
    # The first version counts the driver's own 512 MiB.
    assert read["memory_used_mib"] == 10_240 + 512
    assert (result["devices"][0]["throttled_by"], result["devices"][0]["processes"]) == (
        "power-cap",
        2,
    )


@pytest.mark.parametrize(
    ("function", "sensor", "source"),
    [("GetTotalEnergyConsumption", "energy_j", "counter"), ("GetPowerUsage", "power_w", "power")],
)
def test_a_function_that_the_library_lacks_is_an_unsupported_sensor(
    doctor, nvidia, function, sensor, source
):
    result = doctor(nvidia(Gpu(), Gpu(), only=[*BARE, function]), "--gpm")
    assert [key for key, value in sensors(result).items() if value != "unsupported"] == [sensor]
    first, second = result["devices"]
    assert first["uuid"] != second["uuid"]
    assert (first["energy_from"], first["processes"], first["throttled_by"]) == (source, None, None)


@pytest.mark.parametrize(
    ("capability", "power_w", "average_w"),
    [(80, 300, "unsupported"), (86, 250, 250), (90, 250, 250)],
)
def test_knows_which_gpus_average_their_plain_power_reading(
    doctor, nvidia, capability, power_w, average_w
):
    gpu = Gpu(300, sensors={"average_power_w": 250}, compute_capability=capability)
    result = doctor(nvidia(gpu, missing=["GetFieldValues"]))
    assert (sensors(result)["power_w"], sensors(result)["average_power_w"]) == (power_w, average_w)
    assert ("means over a second" in (result["devices"][0]["note"] or "")) == (capability > 80)


def test_takes_a_modules_power_only_as_a_last_resort_and_says_so(doctor, nvidia):
    no_fields = dict.fromkeys(["field:185:0", "field:186:0"], Status.NOT_SUPPORTED)
    nothing = no_fields | {"GetPowerUsage": Status.NOT_SUPPORTED}
    module = {"module_power_w": 330}
    result = doctor(nvidia(*(Gpu(sensors=module, errors=each) for each in (no_fields, nothing))))
    assert [device["power_w"] for device in result["devices"]] == [200, 330]
    assert result["devices"][0]["note"] is None
    assert "CPU included" in result["devices"][1]["note"]
    assert problems(result) == ["power-of-module"]


def test_one_failing_query_stops_no_other(doctor, nvidia):
    errors = {
        "GetUtilizationRates": Status.NOT_FOUND,
        "GetMemoryInfo": Status.NO_PERMISSION,
        "GetName": Status.UNKNOWN,
        "field:186:0": Status.UNKNOWN,
    }
    odd = {"gpu_temperature_c": 511, "gpu_memory_power_w": 0}
    result = doctor(nvidia(Gpu(errors=errors, sensors=odd)))
    read = sensors(result)
    assert (read["gpu_util_pct"], read["memory_used_mib"]) == ("failed", "no permission")
    assert (read["gpu_temperature_c"], read["gpu_memory_power_w"]) == ("implausible", "unsupported")
    assert (read["power_w"], read["sm_clock_mhz"]) == (200, 1410)
    assert problems(result) == ["sensor-forbidden", "sensor-failed", "sensor-implausible"]


def test_a_gpu_that_does_not_open_stops_no_other(doctor, nvidia):
    driver = nvidia(Gpu(), Gpu(lost_at_s=0), Gpu())
    result = doctor(driver)
    assert [device["device"] for device in result["devices"]] == ["GPU 0", "GPU 1", "GPU 2"]
    assert problems(result)[0] == "gpu-unopened"
    # Nor is it the business of a job that cannot see it.
    result = doctor(driver, CUDA_VISIBLE_DEVICES="2")
    assert (indices(result), problems(result)) == ([2], [])


@pytest.mark.parametrize(
    ("faults", "problem", "words"),
    [
        ({}, "no-gpu", "GPUTALLY_SIMULATE"),
        ({"errors": {"Init": Status.DRIVER_NOT_LOADED}}, "driver-unusable", "login node"),
        ({"errors": {"Init": Status.LIB_RM_VERSION_MISMATCH}}, "driver-unusable", "upgraded"),
        ({"errors": {"GetCount": Status.UNKNOWN}}, "driver-unusable", "nvidia-smi"),
        ({"only": ["GetName"]}, "driver-unusable", "LD_LIBRARY_PATH"),
    ],
)
def test_says_why_there_is_no_gpu(doctor, nvidia, faults, problem, words):
    result = doctor(nvidia(**faults))
    assert (result["devices"], problems(result)) == ([], [problem])
    assert words in result["notices"][0]["remedy"]


def test_says_that_a_library_is_broken(doctor, nvidia, save):
    folder = save("Not a library. " * 20, "libnvidia-ml.so.1").parent
    result = doctor(nvidia(), LD_LIBRARY_PATH=f"{folder}:{os.environ['LD_LIBRARY_PATH']}")
    assert problems(result) == ["driver-unusable"]
    assert str(folder) in result["notices"][0]["text"]


def test_says_that_every_gpu_is_forbidden(doctor, nvidia):
    result = doctor(nvidia(Gpu(errors={"GetHandleByIndex": Status.NO_PERMISSION})))
    assert problems(result) == ["gpu-unopened"]
    assert "permission" in result["notices"][0]["text"]


@pytest.mark.parametrize(
    ("env", "expected", "problem"),
    [
        ({}, [0, 1, 2, 3], None),
        ({"CUDA_VISIBLE_DEVICES": "3,1"}, [3, 1], None),
        ({"CUDA_VISIBLE_DEVICES": "0,-1,2"}, [0], None),
        ({"CUDA_VISIBLE_DEVICES": "GPU-00000002,GPU-00000000-5d1e"}, [2, 0], None),
        ({"CUDA_VISIBLE_DEVICES": "2,GPU-00000002"}, [2], "visibility-repeated"),
        ({"CUDA_VISIBLE_DEVICES": "1,7,2"}, [1], "visibility-invalid"),
        ({"CUDA_VISIBLE_DEVICES": ""}, [], "gpus-hidden"),
        ({"CUDA_VISIBLE_DEVICES": "NoDevFiles", "SLURM_JOB_ID": "9"}, [], "gpus-hidden"),
        ({"SLURM_JOB_ID": "9"}, [], "gpus-not-allocated"),
        ({"SLURM_JOB_ID": "9", "SLURM_JOB_GPUS": "1,3"}, [1, 3], None),
        ({"SLURM_JOB_ID": "9", "SLURM_JOB_GPUS": "1,3", "SLURM_STEP_GPUS": "3"}, [3], None),
        ({"SLURM_JOB_ID": "9", "SLURM_JOB_GPUS": "4,5,6,7"}, [0, 1, 2, 3], None),
    ],
)
def test_takes_the_gpus_that_are_the_jobs(doctor, nvidia, env, expected, problem):
    driver = nvidia(*[Gpu()] * 4)
    result = doctor(driver, **env)
    assert (indices(result), problems(result)) == (expected, [problem] if problem else [])
    assert indices(doctor(driver, "--all-gpus", **env)) == [0, 1, 2, 3]


def test_numbers_gpus_as_cuda_does(doctor, nvidia):
    forbidden = Gpu(errors={"GetHandleByIndex": Status.NO_PERMISSION})
    driver = nvidia(forbidden, Gpu(name="T400", cores=384), Gpu(name="A100"))
    result = doctor(driver, CUDA_VISIBLE_DEVICES="0")
    assert (indices(result), problems(result)) == ([2], ["gpu-order-guessed"])
    result = doctor(driver, CUDA_VISIBLE_DEVICES="0", CUDA_DEVICE_ORDER="PCI_BUS_ID")
    assert (indices(result), problems(result)) == ([1], [])


def test_selects_by_the_jobs_numbers(doctor, gputally, nvidia):
    driver = nvidia(*[Gpu()] * 4)
    assert indices(doctor(driver, "--devices", "1", CUDA_VISIBLE_DEVICES="3,2")) == [2]
    assert indices(doctor(driver, "--devices", "1", "--simulate", "3")) == [1]
    message = gputally.error(
        "doctor", "--devices", "2", env=driver.env | {"CUDA_VISIBLE_DEVICES": "3,2"}
    )
    assert "no GPU 2" in message
    assert "among 0, 1" in message


class TestMig:
    @pytest.fixture
    def driver(self, nvidia):
        return nvidia(Gpu(), Gpu(slices=[3, [1, 1], 2], sensors=ACTIVITY))

    def test_a_slice_is_a_share_of_its_gpu(self, doctor, driver):
        for name in (driver.slice_uuid(1, 0), f"MIG-{driver.uuid(1)}/1/0"):
            result = doctor(driver, "--gpm", CUDA_VISIBLE_DEVICES=name)
            [device] = result["devices"]
            assert (device["uuid"], device["share"]) == (driver.uuid(1), pytest.approx(3 / 7))
            assert "apportioned" in device["note"]
            read = sensors(result)
            assert (read["gpu_util_pct"], read["sm_active_pct"]) == ("unsupported", 62)
            assert read["memory_total_mib"] == 40_960 * 3 / 8

    def test_slices_of_one_gpu_count_it_once(self, doctor, driver):
        names = ",".join(driver.slice_uuid(1, place) for place in (1, 2, 3, 3))
        result = doctor(driver, CUDA_VISIBLE_DEVICES=names)
        assert [device["share"] for device in result["devices"]] == [pytest.approx(4 / 7)]
        # The two compute instances share one GPU instance's memory.
        assert sensors(result)["memory_total_mib"] == 40_960 * 4 / 8

    def test_ranks_that_select_a_slice_each_add_up_to_the_gpu(self, doctor, driver):
        names = ",".join(driver.slice_uuid(1, place) for place in range(4))
        ranks = [doctor(driver, "--devices", rank, CUDA_VISIBLE_DEVICES=names) for rank in range(4)]
        assert [7 * rank["devices"][0]["share"] for rank in ranks] == pytest.approx([3, 1, 1, 2])

    def test_a_container_has_only_the_slices_that_it_can_reach(self, doctor, nvidia):
        driver = nvidia(Gpu(slices=[2]))
        assert doctor(driver)["devices"][0]["share"] == pytest.approx(2 / 7)
        assert doctor(driver, "--all-gpus")["devices"][0]["share"] == 1

    def test_a_slice_that_is_not_listed_is_found_by_name(self, doctor, nvidia):
        driver = nvidia(Gpu(), Gpu(slices=[3, 1]), missing=["GetMigDeviceHandleByIndex"])
        [device] = doctor(driver, CUDA_VISIBLE_DEVICES=driver.slice_uuid(1, 1))["devices"]
        assert (device["index"], device["share"]) == (1, pytest.approx(1 / 7))

    def test_a_size_that_is_not_told_is_not_guessed(self, doctor, nvidia):
        driver = nvidia(Gpu(slices=[3, 1]), missing=["GetAttributes"])
        result = doctor(driver, CUDA_VISIBLE_DEVICES=driver.slice_uuid(0, 1))
        assert (result["devices"][0]["share"], problems(result)) == (1, ["slice-size-unknown"])
