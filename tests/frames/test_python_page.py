"""The examples in docs/python.md, in their order."""

import re
import warnings
from pathlib import Path

from small_inputs import write_trace

PAGE = Path(__file__).resolve().parents[2] / "docs/python.md"


def test_the_examples(cluster, tmp_path, capsys):
    (tmp_path / "demo").symlink_to(cluster)
    write_trace(tmp_path / "trace.json")
    names = {}
    with warnings.catch_warnings(action="ignore"):
        for example in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.S):
            exec(example, names)
    assert 0 < names["large"]["jobs"]["gpu_hours"] < names["by_user"]["gpu_hours"].sum()
    assert names["again"]["telemetry"] == names["report"]["telemetry"]
    assert re.search(r"gemm +│ +24000", capsys.readouterr().out)

    for table in names["profile"].tables.values():
        undocumented = {name for name in table.columns if f"`{name}`" not in PAGE.read_text()}
        assert undocumented <= {"grid_y", "grid_z", "block_x", "block_y"}
