"""What Jupyter is given for a report, in a real browser."""

from browsers import browser  # noqa: F401
from playwright.sync_api import expect
from small_inputs import three_jobs

import gputally


def test_the_page_works_in_its_frame_and_stays_there(browser, tmp_path):  # noqa: F811
    name = '"></iframe><script>alert(1)</script>'
    shown = gputally.report(three_jobs(user=[name, "bob", name]))._repr_html_()
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<!doctype html><meta charset="utf-8"><h1>Notebook</h1>{shown}')

    faults = []
    page = browser.new_page(offline=True)
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.goto(notebook.as_uri())
    frame = page.frame_locator("iframe")
    expect(frame.locator(".plot svg").first).to_be_attached(timeout=60_000)
    expect(frame.locator("table[data-key='usage.by_user'] td").first).to_have_text(name)

    frame.locator("nav a").last.click()
    expect(frame.locator(":target")).to_be_in_viewport()
    assert page.locator("body > *").count() == 2
    assert faults == []
