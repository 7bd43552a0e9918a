"""Electricity Maps and OpenEI on loopback, answering in the shapes that they document."""

import json
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "s3cret+token/0"


def this_hour_s():
    return int(time.time()) // 3600 * 3600


def tariff(label="abc123", **fields):
    """Weekdays from 15:00 to 19:00 are period 1, weekends period 2, and the rest period 0."""
    return {
        "label": label,
        "utility": "Example Power",
        "name": "Time of use",
        "country": "USA",
        "startdate": 1_500_000_000,
        "energyratestructure": [
            [{"rate": 0.01679, "adj": 0.03255, "unit": "kWh"}],
            [{"rate": 0.20, "adj": 0.05, "unit": "kWh"}],
            [{"rate": 0.01, "unit": "kWh"}],
        ],
        "energyweekdayschedule": [[int(15 <= hour < 19) for hour in range(24)]] * 12,
        "energyweekendschedule": [[2] * 24] * 12,
    } | fields


class Providers(ThreadingHTTPServer):
    """Serves while it is open as a context."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {
            "GPUTALLY_ELECTRICITY_MAPS_URL": self.url,
            "GPUTALLY_ELECTRICITY_MAPS_TOKEN": TOKEN,
            "GPUTALLY_OPENEI_URL": self.url,
            "GPUTALLY_OPENEI_KEY": TOKEN,
        }
        # In g/kWh, by the Unix time at which each hour begins.
        self.hours = {}
        self.tariffs = [tariff()]
        # Takes the place of any answer: (status, body).
        self.fault = None
        self.hangs = False
        self.closing = threading.Event()
        # The query of each request.
        self.queries = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def history(self, query, token):
        if token != TOKEN:
            return 401, {"error": f"Invalid auth-token {token}"}
        zone = query.get("zone", "DE")
        hours = [
            {
                "zone": zone,
                "carbonIntensity": g_per_kwh,
                "datetime": f"{datetime.fromtimestamp(hour_s, UTC):%Y-%m-%dT%H:%M:%S}.000Z",
                "emissionFactorType": query.get("emissionFactorType", "lifecycle"),
                "isEstimated": hour_s == max(self.hours),
            }
            for hour_s, g_per_kwh in self.hours.items()
        ]
        return 200, {"zone": zone, "history": hours}

    def utility_rates(self, query):
        if (key := query.get("api_key")) != TOKEN:
            return 403, {"error": {"code": "API_KEY_INVALID", "message": f"Invalid key {key}"}}
        items = [item for item in self.tariffs if item["label"] == query.get("getpage")]
        if query.get("detail") != "full":
            items = [{key: item[key] for key in ("label", "utility", "name")} for item in items]
        return 200, {"items": items}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        server.queries.append(query)
        if server.hangs:
            server.closing.wait()
            return
        status, body = 404, {"error": "Not found"}
        if url.path == "/v3/carbon-intensity/history":
            status, body = server.history(query, self.headers["auth-token"])
        elif url.path == "/utility_rates":
            status, body = server.utility_rates(query)
        status, body = server.fault or (status, body)
        text = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass
