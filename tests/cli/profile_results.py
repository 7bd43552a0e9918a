"""Asks `gputally profile` for JSON, and finds things in it."""

import json


def profile_json(gputally, *args, verb="report", **options):
    return json.loads(gputally.run("profile", verb, *args, "--json", **options).stdout)


def by_name(rows, key="name"):
    return {row[key]: row for row in rows}


def notice_ids(report):
    return {notice["id"] for notice in report["notices"]}
