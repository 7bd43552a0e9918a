"""With NOTHING_SKIPS set, as in CI, a test that would skip fails instead."""

import os

import pytest

# No script can install these: samples that may not be passed on, and the kernel's leave.
EXCUSES = ["../shared/data", "namespaces"]


def fail_if_skipped(report):
    if os.environ.get("NOTHING_SKIPS") and report.skipped and not hasattr(report, "wasxfail"):
        _file, _line, reason = report.longrepr
        if not any(excuse in reason for excuse in EXCUSES):
            report.outcome, report.longrepr = "failed", f"NOTHING_SKIPS is set. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))
