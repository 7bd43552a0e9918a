"""Tables of samples through the whole report, against pandas."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exports import notices

PLATO = (
    "timestamp,utilization.gpu,utilization.memory,memory.used,memory.free,"
    "temperature.gpu,power.draw"
)


def energy_j(frame: pd.DataFrame) -> float:
    """Trapezoids for each GPU, leaving out steps of over five times the usual one."""
    total = 0.0
    for _, rows in frame.dropna(subset="power").sort_values("s").groupby("gpu"):
        steps = rows.s.diff()
        total += (rows.power.rolling(2).mean() * steps)[steps <= 5 * steps.median()].sum()
    return total


def check(report: dict, frame: pd.DataFrame, format_name: str) -> None:
    """`frame` has a row for each sample, with the columns s, gpu, util and power."""
    telemetry = report["telemetry"]
    assert {each["format"] for each in report["inputs"]} == {format_name}
    assert {each["rejected"] for each in report["inputs"]} == {0}
    assert telemetry["samples"] == len(frame)
    assert telemetry["metrics"]["gpu_util_pct"]["mean"] == pytest.approx(frame.util.mean())
    assert telemetry["metrics"]["power_w"]["mean"] == pytest.approx(frame.power.mean())
    assert telemetry["energy_j"] == pytest.approx(energy_j(frame))


def seconds(times: pd.Series) -> pd.Series:
    return (pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()


def numbers(cells: pd.Series) -> pd.Series:
    return pd.to_numeric(cells.str.split().str[0], errors="coerce")


@pytest.fixture
def telemetry(shared_data: Path) -> Path:
    return shared_data / "telemetry"


@pytest.fixture
def samples() -> pd.DataFrame:
    """Three GPUs, every 15 s, with one gap."""
    random = np.random.default_rng(1)
    ticks = [1_700_000_000 + 15 * tick for tick in [*range(150), *range(200, 300)]]
    frame = pd.MultiIndex.from_product([ticks, range(3)], names=["s", "gpu"]).to_frame(index=False)
    return frame.assign(
        util=random.integers(0, 101, len(frame)),
        power=random.integers(5000, 40000, len(frame)) / 100,
        time=pd.to_datetime(frame.s, unit="s"),
    )


def test_a_real_log_without_a_header(gputally, telemetry):
    path = telemetry / "nvidia-smi/plato_noheader_5s.csv"
    log = pd.read_csv(path, header=None, dtype=str)
    frame = pd.DataFrame(
        {"s": seconds(log[0]), "gpu": 0, "util": numbers(log[1]), "power": numbers(log[6])}
    )
    check(gputally.report(path, "--columns", PLATO), frame, "nvidia-smi")

    inferred = gputally.report(path)
    assert inferred["telemetry"]["energy_j"] == pytest.approx(energy_j(frame))
    assert inferred["telemetry"]["metrics"]["gpu_util_pct"]["mean"] is None
    assert notices(inferred)["columns-inferred"]["command"] == f"--columns {PLATO}"


def test_real_queries_of_every_field(gputally, telemetry):
    paths = sorted(telemetry.glob("nvidia-smi/captures/*.query.csv"))
    assert paths
    for path in paths:
        log = pd.read_csv(path, skipinitialspace=True, dtype=str)
        got = gputally.report(path)["telemetry"]
        assert got["samples"] == 1
        for key, column in (("gpu_util_pct", "utilization.gpu [%]"), ("power_w", "power.draw [W]")):
            reading = numbers(log[column])[0]
            expected = None if np.isnan(reading) else pytest.approx(reading)
            assert got["metrics"][key]["mean"] == expected


def test_acmes_real_long_table(gputally, telemetry):
    path = telemetry / "acme/kalos_telemetry_windows_long.csv"
    frame = pd.read_csv(path).pivot_table("value", ["Time", "gpu"], "metric").reset_index()
    check(gputally.report(path), frame.assign(s=seconds(frame.Time)), "long-samples")


def test_no_real_table_of_jobs_is_taken_for_samples(gputally, shared_data):
    for path in (shared_data / "jobs").rglob("*.*"):
        if ".json" in path.name:
            continue
        done = gputally.run("report", path, "--json", check=False)
        formats = {each["format"] for each in json.loads(done.stdout or "{}").get("inputs", [])}
        assert not formats & {"samples", "long-samples", "nvidia-smi", "acme-wide"}, path


def test_a_log_with_dates_and_headers_but_no_index(gputally, save, samples):
    log = "".join(
        f"{time:%a %b %d %H:%M:%S UTC %Y}\nutilization.gpu [%], power.draw [W]\n"
        + "".join(f"{row.util} %, {row.power:.2f} W\n" for row in rows.itertuples())
        for time, rows in samples.groupby("time")
    )
    check(gputally.report(save(log)), samples, "nvidia-smi")


def test_superclouds_series(gputally, save, samples):
    names = {"s": "timestamp", "gpu": "gpu_index", "util": "utilization_gpu_pct"}
    table = samples.drop(columns="time").rename(columns=names | {"power": "power_draw_W"})
    text = table.assign(Node="r1-n2", id_job=77).to_csv(index=False)
    check(gputally.report(save(text)), samples, "supercloud-series")


def test_a_shuffled_spreadsheet_with_its_own_names(gputally, save, samples):
    table = samples.sample(frac=1, random_state=1)[["time", "gpu", "util", "power"]]
    table = table.assign(power=table.power / 1000).set_axis(
        ["Zeit", "Karte", "Last", "Leistung"], axis=1
    )
    text = table.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S", float_format="%.5f")
    settings = save(
        '[sample_columns]\ntime = "Zeit"\ngpu = "Karte"\ngpu_util_pct = "Last"\n'
        'power_w = { column = "Leistung", unit = "kW" }\n'
    )
    report = gputally.report(save(f"Messung\n\n{text}"), "--settings", settings)
    check(report, samples, "samples")


def test_wide_files_in_step(gputally, save, samples):
    samples.loc[::7, "util"] = np.nan
    samples.loc[:29, "power"] = np.nan
    samples = samples.dropna(subset=["util", "power"], how="all")
    named = samples.assign(Time=samples.time, device="10.0.0.1-" + samples.gpu.astype(str))
    util, power = (named.pivot_table(each, "Time", "device") for each in ("util", "power"))
    save(util.to_csv(), "acme/GPU_UTIL.csv")
    save(power.iloc[:100, ::-1].to_csv(), "acme/POWER_USAGE.csv")
    folder = save(power.iloc[:89:-1].to_csv(), "acme/POWER_USAGE_later.csv").parent
    check(gputally.report(folder), samples, "acme-wide")


def minutes(header: str, *rows: str) -> str:
    """`rows` at each of eleven minutes; `{}` in a row is the minute."""
    lines = [f"2026-03-01T10:{at:02}:00,{row.format(at)}\n" for at in range(11) for row in rows]
    return f"time,{header}\n{''.join(lines)}"


def meanings(report: dict) -> dict[str, str]:
    return {each["name"]: each["taken_for"] for each in report["inputs"][0]["columns"]}


@pytest.mark.parametrize(
    "table",
    [
        minutes("gpu,GPU_I_ID,gpu_util,power_w", "0,1,0,400", "0,2,0,400", "1,,80,100"),
        minutes(
            "gpu,GPU_I_ID,metric,value",
            *(f"0,{each},{reading}" for each in "12" for reading in ("gpu_util,0", "power_w,400")),
            "1,,gpu_util,80",
            "1,,power_w,100",
        ),
    ],
    ids=["columns", "long"],
)
def test_mig_slices_have_no_utilisation_and_one_power(gputally, save, table):
    telemetry = gputally.report(save(table))["telemetry"]
    assert telemetry["metrics"]["gpu_util_pct"]["mean"] == 80
    assert telemetry["energy_j"] == pytest.approx(500 * 600)


@pytest.mark.parametrize(
    ("column", "owner", "nobody"),
    [("pod", "train-0", "nvidia-dcgm-exporter-abc"), ("job_id", "7", "0"), ("job_id", "7", "-1")],
)
def test_labels_that_mean_no_job(gputally, save, column, owner, nobody):
    table = minutes(f"host,gpu,gpu_util,{column}", f"n1,0,90,{owner}", f"n1,1,0,{nobody}")
    assert gputally.report(save(table))["jobs"]["gpu_attempts"] == 1


@pytest.mark.parametrize(
    ("header", "rows", "column", "meaning"),
    [
        ("gpu,job,instance", ["0,dcgm,n1:9400"], "job", None),
        ("gpu,job,instance", ["0,71,n1:9400"], "job", "job id"),
        ("gpu,index", ["A100,0", "A100,1"], "index", "GPU"),
        ("gpu,index", ["A100,0", "A100,1"], "gpu", "GPU model"),
        ("host,index", ["n1,{}"], "index", None),
        ("worker,gpu", ["n1,0"], "worker", "node"),
        ("compute_node,gpu", ["n1,0"], "compute_node", "node"),
    ],
)
def test_columns_are_judged_by_their_cells(gputally, save, header, rows, column, meaning):
    table = minutes(f"{header},gpu_util", *(f"{row},50" for row in rows))
    assert meanings(gputally.report(save(table))).get(column) == meaning


@pytest.mark.parametrize(("cut", "rejected"), [(1, 0), (2, 1), (3, 1)])
def test_a_whole_number_cut_short(gputally, save, cut, rejected):
    report = gputally.report(save(minutes("gpu,power_w", "0,350")[:-cut]))
    assert report["inputs"][0]["rejected"] == rejected
    assert report["telemetry"]["metrics"]["power_w"]["mean"] == 350


@pytest.mark.parametrize(
    ("header", "row"), [("gpu,gpu_util,power", "0,50,"), ("gpu,metric,value", "0,power,")]
)
def test_a_column_in_another_unit_is_named(gputally, save, header, row):
    def told(power: int) -> dict:
        return notices(gputally.report(save(minutes(header, f"{row}{power}"))))

    notice = told(250_000)["readings-out-of-range"]
    assert "'power'" in notice["text"]
    assert "[sample_columns]" in notice["remedy"]
    assert "readings-out-of-range" not in told(250)


@pytest.mark.parametrize("is_wide", [True, False])
def test_a_large_minority_out_of_range_is_named(gputally, save, is_wide):
    def told(*cells: object) -> dict:
        if is_wide:
            header = ",".join(f"10.0.0.1-{gpu}" for gpu in range(len(cells)))
            text = minutes(header, ",".join(map(str, cells)))
        else:
            text = minutes("gpu,gpu_util", *(f"{gpu},{cell}" for gpu, cell in enumerate(cells)))
        return notices(gputally.report(save(text, "GPU_UTIL.csv")))

    assert told(10, 20, 30, 140, 150)["readings-out-of-range"]["text"].startswith("40% of")
    # Blanks are usual, and so is a rare glitch.
    assert "readings-out-of-range" not in told(10, 20, 30, "", 0x7FFFFFF0)
    assert "readings-out-of-range" not in told(*[50] * 19, 150)
