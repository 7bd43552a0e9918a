"""Small exports of Nsight Systems, with only the tables that a test fills."""

import sqlite3
from contextlib import closing

MS = 1_000_000
PID = 100


def global_id(pid, tid=0):
    return (1 << 48) | (pid << 24) | tid


class Export:
    def __init__(self):
        self.tables = {}
        self.strings = {}
        self.correlations = {}

    def row(self, table, **cells):
        self.tables.setdefault(table, []).append(cells)

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def call(self, name, start, end, pid=PID, tid=PID):
        """Gives its correlation id, which each process counts for itself."""
        correlation = self.correlations[pid] = self.correlations.get(pid, 0) + 1
        self.row(
            "CUPTI_ACTIVITY_KIND_RUNTIME",
            start=start,
            end=end,
            globalTid=global_id(pid, tid),
            correlationId=correlation,
            nameId=self.string(name),
        )
        return correlation

    def work(self, kind, start, end, launch=None, pid=PID, device=0, stream=7, **cells):
        self.row(
            f"CUPTI_ACTIVITY_KIND_{kind}",
            start=start,
            end=end,
            deviceId=device,
            streamId=stream,
            correlationId=launch,
            globalPid=global_id(pid),
            **cells,
        )

    def kernel(self, name, start, end, launched=None, pid=PID, tid=PID, **cells):
        if launched is not None:
            cells["launch"] = self.call("cudaLaunchKernel_v7000", launched, launched + 1, pid, tid)
        self.work("KERNEL", start, end, pid=pid, demangledName=self.string(name), **cells)

    def range(self, text, start, end, kind=59, pid=PID, tid=PID, domain=0):
        self.row(
            "NVTX_EVENTS",
            start=start,
            end=end,
            eventType=kind,
            text=text,
            globalTid=global_id(pid, tid),
            domainId=domain,
        )

    def save(self, path):
        strings = [{"id": number, "value": text} for text, number in self.strings.items()]
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")
            database.executemany("INSERT INTO StringIds VALUES (:id, :value)", strings)
            for table, rows in self.tables.items():
                columns = sorted({column for row in rows for column in row})
                database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
                database.executemany(
                    f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})",
                    ([row.get(column) for column in columns] for row in rows),
                )
        return path
