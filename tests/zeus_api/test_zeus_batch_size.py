"""The batch-size routes of `gputally serve`, Zeus's clients on them, and Zeus's own simulator."""

import json
import math
import random
import re
from contextlib import closing

import pytest
from daemons import Client
from servers import Server
from standin.nvml import Gpu

JOB = {
    "job_id": "job-1",
    "job_id_prefix": "job",
    "batch_sizes": [128, 32, 64],
    "default_batch_size": 64,
    "max_power": 200,
    "number_of_gpus": 1,
    "gpu_model": "A40",
}


class BatchServer:
    def __init__(self, gputally, state):
        self.gputally, self.state = gputally, state
        self.start()

    def start(self):
        command = [self.gputally.binary, "serve", "--state-file", self.state]
        self.running = Server(*command, env=self.gputally.env)

    def call(self, method, path, body=None):
        with closing(Client(self.running.port).connect()) as connection:
            connection.request(method, path, body if isinstance(body, str) else json.dumps(body))
            response = connection.getresponse()
            return response.status, json.loads(response.read())

    def ask(self):
        return self.call("GET", "/jobs/batch_size?job_id=job-1")[1]

    def report(self, trial, epoch, metric, **changes):
        totals = {"time": 2 * epoch, "energy": 200 * epoch, "current_epoch": epoch}
        status, answer = self.call("POST", "/report", trial | totals | {"metric": metric} | changes)
        return (answer["stop_train"], answer["converged"]) if status == 200 else status

    def trials(self):
        done = self.gputally.run("tune", "batch", "history", "--state-file", self.state, "--json")
        return [(each["outcome"], each["epochs"]) for each in json.loads(done.stdout)["trials"]]


@pytest.fixture
def server(gputally, tmp_path):
    server = BatchServer(gputally, tmp_path / "state.db")
    yield server
    server.running.kill()


def test_the_client_tunes_a_job(either, server, nvidia):
    driver = nvidia(Gpu(power_w=250), Gpu(power_w=100))
    found = either.run("batch_size.py", server.running.url, env=driver.env)
    assert found == {
        "trials": [[64, 3, "failed"], [32, 2, True]],
        "is_conflict": True,
        "max_power": 2 * 700,
    }
    assert server.trials() == [("missed", 3), ("reached", 2), ("crashed", 0)]


def test_jobs_are_registered_and_deleted_with_zeuss_statuses(server):
    status, job = server.call("POST", "/jobs", JOB)
    assert (status, job["batch_sizes"], job["beta_knob"], job["mab_seed"]) == (
        *(201, [32, 64, 128], 2, None),
    )
    assert server.call("POST", "/jobs", JOB | {"eta_knob": 0.5, "unknown": 1}) == (200, job)
    status, refusal = server.call("POST", "/jobs", JOB | {"gpu_model": "V100"})
    assert (status, list(refusal)) == (409, ["message"])
    assert re.fullmatch(
        "job-[0-9a-f]{8}", server.call("POST", "/jobs", JOB | {"job_id": None})[1]["job_id"]
    )
    assert server.ask() == {"job_id": "job-1", "batch_size": 64, "trial_number": 1}
    assert server.call("DELETE", "/jobs?job_id=job-1") == (200, None)
    assert server.call("DELETE", "/jobs?job_id=job-1")[0] == 404
    assert server.call("GET", "/jobs/batch_size?job_id=job-1")[0] == 400
    assert server.call("GET", "/jobs/batch_size")[0] == 422
    assert server.call("POST", "/jobs", JOB | {"max_epochs": 5})[0] == 201
    assert server.ask()["trial_number"] == 1


def test_a_bad_body_gets_fastapis_422(server):
    changes = [
        *[{"batch_sizes": []}, {"batch_sizes": [64, 1.5]}, {"default_batch_size": 7}],
        *[{"eta_knob": 2}, {"beta_knob": 0}, {"max_epochs": 0}, {"max_power": None}],
        *[{"gpu_model": ""}, {"number_of_gpus": 0}, {"job_id": "other"}, {"policy": "best"}],
    ]
    for body in ["", "[]", "{", "[" * 100_000, {}, *(JOB | change for change in changes)]:
        status, answer = server.call("POST", "/jobs", body)
        assert (status, sorted(answer["detail"][0])) == (422, ["loc", "msg", "type"]), body


def test_reports_get_zeuss_verdicts(server):
    server.call("POST", "/jobs", JOB | {"higher_is_better_metric": False, "max_epochs": 50})
    first = server.ask()
    assert server.report(first | {"trial_number": 9}, 1, 0.9) == 400
    assert server.report(first | {"batch_size": 32}, 1, 0.9) == 400
    assert server.report(first, 1, 0.9, energy=-1) == 400
    assert server.report(first, 1, "low") == 422
    assert server.report(first, 1, math.nan, time="2.0") == (False, False)
    assert server.report(first, 10, 0.5) == (True, True)
    assert server.report(first, 11, 0.9) == (True, True)
    assert server.report(server.ask(), 25, 0.9) == (True, False)
    third = server.ask()
    assert [server.call("PATCH", "/trials", each) for each in (first, third)] == [(200, None)] * 2
    assert server.call("PATCH", "/trials", third | {"trial_number": 9})[0] == 404
    assert server.trials() == [("reached", 10), ("stopped", 25), ("crashed", 0)]


def test_a_job_that_never_converges_ends_in_500(server):
    server.call("POST", "/jobs", JOB | {"max_epochs": 1})
    for _ in range(9):
        assert server.report(server.ask(), 1, 0.1) == (True, False)
    status, refusal = server.call("GET", "/jobs/batch_size?job_id=job-1")
    assert (status, "no batch size reaches" in refusal["message"]) == (500, True)


def test_an_acknowledged_report_survives_kill(server):
    server.call("POST", "/jobs", JOB | {"policy": "zeus"})
    trial = server.ask()
    for epoch, metric, outcome in [(1, 0.1, "running"), (2, 0.2, "running"), (3, 0.7, "reached")]:
        server.report(trial, epoch, metric)
        server.running.kill()
        server.start()
        assert server.trials() == [(outcome, epoch)]
    assert server.ask() == {"job_id": "job-1", "batch_size": 32, "trial_number": 2}


def test_our_copy_of_the_policy_spends_what_zeuss_simulator_does(theirs, gputally):
    """With one recorded run for each size and one power limit, neither draws anything."""
    draws = random.Random(3)
    training = ["dataset,network,batch_size,optimizer,target_metric,target_epoch"]
    power = ["dataset,network,batch_size,optimizer,power_limit,time_per_epoch,average_power"]
    for job in range(6):
        for size in (8, 16, 32, 64, 128, 256):
            epochs = "" if size != 64 and draws.random() < 0.1 else draws.randint(8, 20)
            training.append(f"{job},net,{size},sgd,1,{epochs}")
            power.append(
                f"{job},net,{size},sgd,250,{draws.randint(8, 16)},{draws.randint(90, 240)}"
            )
    paths = [theirs.folder / "training.csv", theirs.folder / "power.csv"]
    for path, lines in zip(paths, (training, power), strict=True):
        path.write_text("\n".join(lines))
    program = """
import json, sys
from zeus._legacy.job import Job
from zeus._legacy.policy import JITPowerLimitOptimizer, PruningGTSBatchSizeOptimizer
from zeus._legacy.simulate import Simulator
policies = PruningGTSBatchSizeOptimizer(verbose=False), JITPowerLimitOptimizer(verbose=False)
simulator = Simulator(*sys.argv[1:], *policies, verbose=False)
jobs = [simulator.simulate_one_job(Job(n, "net", "sgd", 1, 30, 64), 14, 2, 0.5) for n in range(6)]
print(json.dumps([sum(run.energy / 2 + 125 * run.time for run in runs) for runs in jobs]))
"""
    flags = "--default 64 --max-epochs 30 --policy zeus --recurrences 14 --seeds 1 --json"
    for job, spent_j in enumerate(theirs.run(program, *paths)):
        done = gputally.run("tune", "batch", "replay", *paths, "--workload", job, *flags.split())
        ours = json.loads(done.stdout)
        assert ours["regret_j"] + 14 * ours["best_cost_j"] == pytest.approx(spent_j)
