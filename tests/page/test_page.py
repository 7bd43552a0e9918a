"""The real binary's page, in a real browser."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import pytest
from browsers import browser  # noqa: F401
from pipeline_model import made_up_profile, profile_text
from playwright.sync_api import Browser, Locator, Page, expect

if TYPE_CHECKING:
    from conftest import Gputally

type Opener = Callable[..., Page]

HOSTILE_NAMES = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>",
    "\"'><b id=x>&amp;",
    "{a} {b|c} {{body}}",
    "__proto__",
]
BY_USER = "table[data-key='usage.by_user']"


@pytest.fixture
def open_page(browser: Browser) -> Iterator[Opener]:  # noqa: F811
    """Fails any test whose page makes a request, opens a dialog or complains."""
    faults: list[object] = []

    def opener(file: Path, **options: Any) -> Page:
        page = browser.new_page(offline=True, **options)
        own = (file.as_uri(), "data:", "blob:")
        page.on("request", lambda r: None if r.url.startswith(own) else faults.append(r.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.goto(file.as_uri())
        if options.get("java_script_enabled", True):
            expect(page.locator(".plot svg")).to_have_count(
                page.locator(".chart").count(), timeout=60_000
            )
        return page

    yield opener
    for context in browser.contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="module")
def example(gputally: "Gputally", tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("example")
    page = folder / "report.html"
    gputally.run("example", "--output", folder)
    settings = folder / "gputally.toml"
    gputally.run("report", folder / "jobs.txt", "--settings", settings, "--compare", "--html", page)
    return page


def report_on(
    gputally: "Gputally", folder: Path, hours: dict[str, int | None], *flags: str
) -> Path:
    """A one-GPU job for each name from 2025-07-01 00:00 UTC. Without hours, it never starts."""
    jobs, page = folder / "jobs.csv", folder / "report.html"
    begin = 1_751_328_000
    with jobs.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["job_id", "name", "user", "gpus", "state", "submit", "start", "end"])
        for number, (name, length) in enumerate(hours.items(), 1):
            fate = (
                ["PENDING", begin, "", ""]
                if length is None
                else ["COMPLETED", begin, begin, begin + length * 3600]
            )
            rows.writerow([number, name, name, 1, *fate])
    gputally.run("report", jobs, "--html", page, *flags)
    return page


def with_opening_chart(file: Path, **parts: object) -> Path:
    markup = file.read_text()
    spec = re.findall('<script type="application/json">(.*?)</script>', markup)[0]
    file.write_text(markup.replace(spec, json.dumps(json.loads(spec) | parts)))
    return file


def column(label: str, unit: str, cells: Sequence[object]) -> dict[str, object]:
    return {"label": label, "unit": unit, "cells": cells}


def first_column(table: Locator) -> list[str]:
    return table.locator("tbody td:first-child").all_text_contents()


def saved_svg(page: Page, chart: Locator) -> list[str]:
    """The texts in the file that a chart's button saves."""
    with page.expect_download() as saving:
        chart.get_by_role("button", name="SVG").click()
    assert saving.value.suggested_filename.endswith(".svg")
    root = ElementTree.parse(saving.value.path()).getroot()
    assert root.find(".//{http://www.w3.org/2000/svg}path") is not None
    return list(root.itertext())


def test_every_chart_is_drawn_with_real_labels(open_page: Opener, example: Path) -> None:
    page = open_page(example)
    plots = page.locator(".plot svg")
    assert plots.count() >= 15
    for labels, markup in plots.evaluate_all("ps => ps.map(p => [p.textContent, p.innerHTML])"):
        assert labels
        assert not re.search("NaN|undefined|Infinity", markup)
    assert {"1 s", "1 min", "1 h", "1 d"} <= set(plots.locator("text").all_text_contents())


def test_the_answer_needs_no_javascript(open_page: Opener, example: Path) -> None:
    page = open_page(example, java_script_enabled=False)
    expect(page.locator(".answer")).to_contain_text("GPU-hours")
    expect(page.locator("header")).to_contain_text("Simulated")
    expect(page.locator(".finding").first).to_be_visible()
    expect(page.locator(BY_USER)).to_be_visible()


def test_without_telemetry_nothing_is_called_active_or_idle(
    open_page: Opener, example: Path
) -> None:
    ledger = open_page(example, java_script_enabled=False).locator("table[data-key='ledger.parts']")
    assert first_column(ledger) == ["Capacity", "Allocated", "Unallocated"]
    expect(ledger).to_contain_text("Telemetry would split")


def test_the_comparisons_bars_stop_at_the_whole(open_page: Opener, example: Path) -> None:
    charts = open_page(example).locator("#compare .chart", has_text="Outcomes").all()
    assert len(charts) == 2
    for chart in charts:
        labels = chart.locator("text").filter(has_text=re.compile(r"^\d+%$")).all_text_contents()
        assert max(int(label[:-1]) for label in labels) == 100


def test_a_dark_phone_needs_no_sideways_scrolling(open_page: Opener, example: Path) -> None:
    page = open_page(example, viewport={"width": 375, "height": 700}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_commands_copy_and_long_tables_unfold(open_page: Opener, example: Path) -> None:
    page = open_page(example, permissions=["clipboard-read", "clipboard-write"])
    command = page.locator(".command").first
    command.get_by_role("button").click()
    expect(command.get_by_role("button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == command.locator("code").text_content()

    rows = page.locator(f"{BY_USER} tbody tr")
    assert rows.filter(visible=True).count() == 10
    page.locator(f"figure:has({BY_USER})").get_by_role("button", name="Show all").click()
    assert rows.filter(visible=True).count() == rows.count() > 10


def test_a_saved_chart_keeps_its_title_and_zoom(open_page: Opener, example: Path) -> None:
    page = open_page(example)
    chart = page.locator("header .chart")
    whole = saved_svg(page, chart)
    assert f"{chart.locator('h3').text_content()} (simulated data)" in whole

    chart.scroll_into_view_if_needed()
    box = chart.locator(".plot").bounding_box()
    assert box is not None
    slider_y = box["y"] + box["height"] - 13
    page.mouse.move(box["x"] + 57, slider_y)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.9, slider_y)
    page.mouse.up()
    assert saved_svg(page, chart) != whole


def test_the_axis_follows_the_series_that_are_left(open_page: Opener, example: Path) -> None:
    chart = open_page(example).locator(".chart", has_text="Waits by size")
    hours = chart.locator("text").filter(has_text=re.compile(r"^\d+ h$"))
    before = max(int(label.split()[0]) for label in hours.all_text_contents())
    chart.locator("text", has_text="90th percentile").click(force=True)
    expect(hours.filter(has_text=f"{before} h")).to_have_count(0)


def test_charts_print_light_and_at_the_width_of_the_paper(open_page: Opener, example: Path) -> None:
    page = open_page(example, viewport={"width": 500, "height": 700}, color_scheme="dark")
    page.evaluate("""() => addEventListener('beforeprint', () => {
        const svg = document.querySelector('.plot svg');
        window.printed = [svg.clientWidth, svg.querySelector('text').getAttribute('fill')];
    })""")
    pdf = page.pdf(prefer_css_page_size=True)
    assert re.search(rb"/MediaBox \[0 0 59[45]\.?\d* 84[12]", pdf), "not A4"
    width, ink = page.evaluate("printed")
    assert 880 < width < 940
    assert ink == "#5a6577"


def test_tables_sort_by_value_with_unknown_last(
    open_page: Opener, gputally: "Gputally", tmp_path: Path
) -> None:
    page = open_page(report_on(gputally, tmp_path, {"u9": 1200, "u10": 9, "u2": 80, "u1": None}))
    table = page.locator(BY_USER)
    table.get_by_role("button", name="User").click()
    assert first_column(table) == ["u1", "u2", "u9", "u10"]

    hours = table.get_by_role("button", name="GPU-hours").first
    hours.press("Enter")
    assert first_column(table) == ["u9", "u2", "u10", "u1"]
    hours.press("Space")
    assert first_column(table) == ["u1", "u10", "u2", "u9"]

    # Only u1's job never started, so only u1 has no wait.
    for _ in range(2):
        table.get_by_role("button", name="Median wait").click()
        assert first_column(table)[-1] == "u1"


def test_times_ignore_the_zone_of_the_browser(
    open_page: Opener, gputally: "Gputally", tmp_path: Path
) -> None:
    file = report_on(gputally, tmp_path, {"ada": 6}, "--timezone", "Asia/Tokyo")
    page = open_page(file, timezone_id="America/Los_Angeles")
    labels = page.locator("header .plot text").all_text_contents()
    hours = [label for label in labels if re.fullmatch(r"\d\d:\d\d", label)]
    assert hours
    assert all("09:00" <= hour <= "15:00" for hour in hours)


def test_hostile_names_stay_text(open_page: Opener, gputally: "Gputally", tmp_path: Path) -> None:
    hours: dict[str, int | None] = {name: 50 - i for i, name in enumerate(HOSTILE_NAMES)}
    # Without the policy, so that the escaping is tested on its own.
    page = open_page(report_on(gputally, tmp_path, hours), bypass_csp=True)
    assert first_column(page.locator(BY_USER)) == HOSTILE_NAMES

    chart = page.locator(".chart").filter(has=page.locator("text", has_text="__proto__")).first
    for name in HOSTILE_NAMES:
        label = chart.locator("text", has_text=name[:9]).first
        label.scroll_into_view_if_needed()
        box = label.bounding_box()
        assert box is not None
        page.mouse.move(box["x"] + box["width"] + 14, box["y"] + box["height"] / 2)
        expect(chart.locator(".tooltip strong")).to_have_text(name)
    assert "{a} {b|c} {{body}}" in saved_svg(page, chart)
    assert page.locator("img, #x, script:not([type])").count() == 1


def test_lone_values_below_zero_can_be_seen(
    open_page: Opener, gputally: "Gputally", tmp_path: Path
) -> None:
    shares = [-0.04, None, -0.02, None, *[-0.01] * 16]
    file = with_opening_chart(
        report_on(gputally, tmp_path, {"ada": 6}),
        kind="lines",
        x=column("", "count", list(range(len(shares)))),
        y=[column("", "fraction", shares)],
    )

    plot = open_page(file).locator("header .plot")

    ticks = plot.locator("text", has_text="%").all_text_contents()
    assert ticks == ["-4%", "-3%", "-2%", "-1%", "0%"]
    widths = plot.locator("path[fill='#3577c4']").evaluate_all(
        "dots => dots.map(dot => dot.getBoundingClientRect().width)"
    )
    assert sum(width > 0 for width in widths) == 2


def test_a_pipeline_is_drawn_before_and_after(
    gputally: "Gputally", open_page: Opener, tmp_path: Path
) -> None:
    profile = profile_text(made_up_profile([1, 1.5], [1400, 1000]))
    flags = ["--microbatches", 3, "--blocking-power", 70, "--html", tmp_path / "page.html"]
    gputally.run("tune", "pipeline", "-", *flags, stdin=profile.encode())

    chart = open_page(tmp_path / "page.html").get_by_label("One iteration, before and after")

    expect(chart).to_contain_text("After: stage 1")
    # The ends of the colours' range. Of 24 bars, only the first stage's can be slowed.
    fast, slow = (
        chart.locator(f"path[fill='rgb({c})']").count() for c in ["200,64,26", "44,100,176"]
    )
    assert (fast + slow, 1 <= slow <= 6) == (24, True)


def test_a_profiles_timeline_shows_more_as_it_is_zoomed(
    gputally: "Gputally", open_page: Opener, tmp_path: Path
) -> None:
    # For 40 ms the GPU works 10 µs in every 20, far finer than a pixel.
    kernel = {"ph": "X", "cat": "kernel", "dur": 10, "args": {"device": 0, "stream": 7}}
    events = [kernel | {"name": '"&{a}', "ts": 20 * i} for i in range(2000)]
    trace = json.dumps({"traceEvents": events}).encode()
    gputally.run("profile", "report", "-", "--html", tmp_path / "page.html", stdin=trace)
    page = open_page(tmp_path / "page.html")
    plot = page.get_by_label("Timeline", exact=True)
    parts = plot.locator(".tooltip div")

    plot.hover()
    expect(parts).to_have_text([re.compile("Compute"), re.compile("launching")])
    expect(plot.locator(".tooltip strong")).to_contain_text('"&{a}')

    # The wheel alone is left to the page.
    page.mouse.wheel(0, 20)
    page.wait_for_function("() => scrollY > 0")

    page.keyboard.down("Control")
    for _ in range(200):
        plot.hover()
        if parts.count() == 1:
            break
        page.mouse.wheel(0, -1000)
    expect(parts.locator("b")).to_have_text(["10 µs"])


@pytest.fixture(scope="module")
def job_page(gputally: "Gputally", tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Of a job that left three of its four GPUs unused for 38 h."""
    folder = tmp_path_factory.mktemp("job")
    gputally.run("example", folder, "--telemetry", "--days=90", "--jobs=4000", "--interval=900")
    inputs = [folder / "jobs.txt", folder / "samples", "--no-sacct"]
    gputally.run("job", 102013, *inputs, "--html", folder / "job.html", env={"PATH": ""})
    return folder / "job.html"


def test_a_jobs_lines_and_times_stay_whole_on_a_phone(open_page: Opener, job_page: Path) -> None:
    page = open_page(job_page, viewport={"width": 375, "height": 700})
    count_lines = """cell => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        return new Set([...range.getClientRects()].map(box => box.top)).size;
    }"""
    cells = page.locator("td", has_text="#SBATCH").all()
    assert [cell.evaluate(count_lines) for cell in cells] == [1, 1, 1, 1]
    assert all(cell.evaluate("cell => cell.scrollWidth <= cell.clientWidth") for cell in cells)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_an_axis_of_time_keeps_to_one_unit(open_page: Opener, job_page: Path) -> None:
    labels = open_page(job_page).locator("header .plot text").all_text_contents()
    assert {"18 h", "24 h", "30 h", "36 h"} <= set(labels)


def test_memory_is_drawn_in_the_units_of_the_text(
    open_page: Opener, gputally: "Gputally", tmp_path: Path
) -> None:
    file = with_opening_chart(
        report_on(gputally, tmp_path, {"ada": 6}),
        kind="lines",
        x=column("", "count", [1, 2]),
        y=[column("Memory", "mebibytes", [512, 40 * 1024])],
    )
    ticks = open_page(file).locator("header .plot text", has_text="iB").all_text_contents()
    assert ticks == ["8 GiB", "16 GiB", "24 GiB", "32 GiB", "40 GiB"]


def test_a_wide_table_is_printed_within_its_card(open_page: Opener, job_page: Path) -> None:
    page = open_page(job_page)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    table = page.locator("table[data-key='gpus']")
    box, room = table.bounding_box(), table.locator("..").bounding_box()
    assert box is not None
    assert room is not None
    assert box["width"] <= room["width"] + 1
    # A heading is not printed over nothing but folded tables.
    printed = page.locator("h2").filter(visible=True).all_text_contents()
    assert ("Its GPUs" in printed, "Runs" in printed) == (True, False)


def headings(page: Page, key: str) -> list[str]:
    return page.locator(f"table[data-key='{key}'] th").all_text_contents()


def profile_page(gputally: "Gputally", folder: Path, command: str, *lengths_us: int) -> Path:
    """Of a trace for each length, in which one kernel runs that long."""
    kernel = {"ph": "X", "cat": "kernel", "name": "void ops::gemm<float>(int)", "ts": 0}
    traces = [folder / f"{length}.json" for length in lengths_us]
    for trace, length in zip(traces, lengths_us, strict=True):
        event = kernel | {"dur": length, "args": {"device": 0, "stream": 7}}
        trace.write_text(json.dumps({"traceEvents": [event]}))
    gputally.run("profile", command, *traces, "--html", folder / "page.html")
    return folder / "page.html"


def test_tables_leave_out_keys_and_the_terminals_short_names(
    gputally: "Gputally", open_page: Opener, tmp_path: Path
) -> None:
    page = open_page(profile_page(gputally, tmp_path, "diff", 100, 200))
    assert headings(page, "parts") == ["Part", "Before", "After", "Change"]
    assert first_column(page.locator("table[data-key='parts']")) == ["Compute"]
    assert headings(page, "work")[-1] == "Own after"


def test_blank_texts_are_left_out_but_unknown_figures_are_not(
    open_page: Opener, job_page: Path
) -> None:
    page = open_page(job_page, java_script_enabled=False)
    assert headings(page, "request") == ["Resource", "Unit", "Asked for", "Advised"]
    # The samples do not tell how much memory a GPU has.
    assert "Memory" in headings(page, "gpus")


def test_a_rows_name_stays_in_sight_as_its_table_scrolls(open_page: Opener, job_page: Path) -> None:
    page = open_page(job_page, viewport={"width": 375, "height": 700})
    table = page.locator("table[data-key='gpus']")
    name = table.locator("td").first
    before = name.bounding_box()
    assert table.locator("..").evaluate("rows => (rows.scrollLeft = 300, rows.scrollLeft)") == 300
    assert name.bounding_box() == before


def test_the_last_time_on_a_timeline_is_whole(
    gputally: "Gputally", open_page: Opener, tmp_path: Path
) -> None:
    page = open_page(profile_page(gputally, tmp_path, "report", 800_500))
    label = page.get_by_label("Timeline", exact=True).locator("text", has_text="800 ms")
    assert label.evaluate(
        "t => t.getBoundingClientRect().right <= t.ownerSVGElement.getBoundingClientRect().right"
    )


def test_a_line_that_would_hide_another_is_dashed(
    open_page: Opener, gputally: "Gputally", tmp_path: Path
) -> None:
    watts = {"first": [100, 200, 300], "twin": [100, 200.5, 300], "other": [100, 200, 250]}
    file = with_opening_chart(
        report_on(gputally, tmp_path, {"ada": 6}),
        kind="lines",
        x=column("Batch", "count", [4, 8, 32]),
        y=[column(name, "watts", cells) for name, cells in watts.items()],
        logX=True,
    )
    plot = open_page(file).locator("header .plot")

    dashed = plot.locator("path[stroke-dasharray]")
    assert dashed.count() == 1
    expect(dashed).to_have_attribute("stroke", "#e69f00")
    assert {"4", "8", "16", "32"} <= set(plot.locator("text").all_text_contents())


def test_names_that_begin_alike_are_not_cut_on_a_phone(
    open_page: Opener, gputally: "Gputally", tmp_path: Path
) -> None:
    names = ["Work that was cancelled", "Work that was interrupted"]
    file = with_opening_chart(
        report_on(gputally, tmp_path, {"ada": 6}),
        kind="ranking",
        x=column("Line", "text", names),
        y=[column("Jobs", "count", [2, 1])],
    )
    page = open_page(file, viewport={"width": 375, "height": 700})
    words = " ".join(page.locator("header .plot text").all_text_contents()).split()
    assert {"cancelled", "interrupted"} <= set(words)


def test_a_section_that_only_repeats_the_answer_is_left_out(
    open_page: Opener, gputally: "Gputally", tmp_path: Path
) -> None:
    scrape = b'DCGM_FI_DEV_GPU_UTIL{gpu="0",Hostname="node1",pod="train"} 0\n'
    gputally.run("report", "-", "--html", tmp_path / "page.html", stdin=scrape)
    page = open_page(tmp_path / "page.html")
    expect(page.get_by_text("The samples span no known time")).to_have_count(1)
