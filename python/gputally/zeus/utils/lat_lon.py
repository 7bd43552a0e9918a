"""Where the machine is, by its address."""

import json
import urllib.request

_URL = "https://ipinfo.io/json"
_TIMEOUT_S = 10


def get_ip_lat_long() -> tuple[float, float]:
    """Asks ipinfo.io, and raises `OSError` if it does not answer."""
    with urllib.request.urlopen(_URL, timeout=_TIMEOUT_S) as reply:
        latitude, longitude = json.load(reply)["loc"].split(",")
    return float(latitude), float(longitude)
