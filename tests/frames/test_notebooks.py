"""The example notebooks, in a real kernel."""

import ast
import shutil
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

FOLDER = Path(__file__).resolve().parents[2] / "examples/notebooks"

# Runs after the first cell, and keeps each figure's texts and curves as it is saved.
WATCH = """
from matplotlib.figure import Figure
from matplotlib.text import Text
%config InlineBackend.figure_formats = set()
seen, save = {}, Figure.savefig
def keep(figure, path):
    save(figure, path)
    seen[path.stem] = {
        "texts": [each.get_text() for each in figure.findobj(Text)],
        "curves": [
            {line.get_label(): dict(line.get_xydata().tolist()) for line in axes.lines}
            for axes in figure.axes
        ],
    }
Figure.savefig = keep
"""


def run(name, folder):
    """Returns what was drawn, by the name of its file."""
    for module in FOLDER.glob("*.py"):
        shutil.copy(module, folder)
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    notebook.cells.insert(2, nbformat.v4.new_code_cell(WATCH))
    notebook.cells.append(nbformat.v4.new_code_cell("print(seen)"))

    kernel = AsyncKernelManager(transport="ipc", ip="kernel")
    kernel.kernel_spec.argv[0] = sys.executable
    NotebookClient(notebook, km=kernel, timeout=600).execute(cleanup_kc=True)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [each.text for each in outputs if each.get("name") == "stderr"] == []
    seen = ast.literal_eval("".join(each.text for each in notebook.cells[-1].outputs))
    for figure in seen:
        assert (folder / f"figures/{name}/{figure}.pdf").read_bytes().startswith(b"%PDF")
    return seen


@pytest.fixture(autouse=True)
def _no_real_trace(monkeypatch, tmp_path):
    monkeypatch.delenv("ACME_TRACE", raising=False)
    monkeypatch.delenv("SUPERCLOUD_TRACE", raising=False)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))


def assert_whole_and_marked(seen, count):
    assert len(seen) == count
    for name, figure in seen.items():
        assert "Simulated data" in figure["texts"], name
        assert "Not in these files" not in figure["texts"], name


def test_acme(tmp_path):
    seen = run("acme", tmp_path)
    assert_whole_and_marked(seen, 10)

    jobs = pd.read_csv("simulated/acme/job_trace/trace_kalos.csv")
    durations = seen["02_duration_and_utilisation"]["curves"][0]["Kalos"]
    assert durations[256] == pytest.approx((jobs.duration <= 256).mean())
    sent = pd.read_csv("simulated/acme/utilization/seren/NODE_IB_SEND.csv", index_col=0)
    idle_share = (sent == 0).sum(axis=None) / sent.count().sum()
    assert seen["07_hardware"]["curves"][3]["Seren: sent"][0] == pytest.approx(idle_share)
    share = jobs.gpu_time[jobs.type == "Pretrain"].sum() / jobs.gpu_time.sum()
    assert f"Pretrain\n{share:.1%}" in seen["04_workload_types"]["texts"]
    assert f"{(jobs.state == 'COMPLETED').mean():.1%}" in seen["17_outcomes"]["texts"]


def test_acme_on_real_excerpts(tmp_path, shared_data, monkeypatch):
    for part in ("job_trace", "utilization/kalos"):
        (tmp_path / "real" / part).mkdir(parents=True)
    for name in ("seren", "kalos"):
        excerpt = shared_data / f"jobs/acme/trace_{name}_head5.csv"
        shutil.copy(excerpt, f"real/job_trace/trace_{name}.csv")
    samples = shared_data / "telemetry/acme/kalos_telemetry_windows_long.csv"
    shutil.copy(samples, "real/utilization/kalos")
    monkeypatch.setenv("ACME_TRACE", "real")

    seen = run("acme", tmp_path)
    assert not any("Simulated data" in figure["texts"] for figure in seen.values())
    assert "Not in these files" in seen["09_power_split"]["texts"]
    readings = pd.read_csv(samples).query("metric == 'util'").value
    curve = seen["02_duration_and_utilisation"]["curves"][1]["Kalos"]
    assert curve[50] == pytest.approx((readings <= 50).mean())


def test_supercloud(tmp_path):
    seen = run("supercloud", tmp_path)
    assert_whole_and_marked(seen, 13)

    # The authors' method, in which even a row of zeros counts.
    gpus = pd.read_csv("simulated/supercloud/dcgm.csv")
    jobs = gpus.groupby("id_job").mean(numeric_only=True).query("totalexecutiontime_sec > 30")
    curve = seen["utilisation"]["curves"][0]["SM, mean"]
    assert curve[20] == pytest.approx((jobs.smutilization_pct_avg <= 20).mean())
    assert f"{(jobs.smutilization_pct_max >= 99).mean():.1%}" in seen["bottlenecks"]["texts"]
    assert "Mature: 59.8%" in seen["life_cycle"]["texts"]  # As published.
