"""The pipeline's tuner, on the simulated GPU and on the stand-in for NVML."""

import csv
import json
import os
import signal
import subprocess
import sys
import warnings
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

import pytest
from servers import Server
from standin.nvml import Gpu

import gputally
from gputally import Error, PipelineTuner

HERE = Path(__file__).resolve().parent
JOBS = {"PYTHONPATH": f"{HERE / 'jobs'}:{HERE.parent}"}
F, B = "forward", "backward"
PLAN = [[(F, 1410), (F, 780), (B, 990), (B, 1200)], [(F, 1200), (B, 0), (F, 990), (B, 780)]]

STRAGGLERS = (("--straggler", 1.3), ("--straggler", 1.6))


def modelled(full_speed_s, clock_mhz):
    """The time and the energy of work, as docs/devices.md gives them for the simulated GPU."""
    share = clock_mhz / 1410
    time_s = full_speed_s * (0.3 + 0.7 / share)
    return time_s, time_s * (140 + 160 * share**4)


@pytest.fixture
def plan(tmp_path):
    path = tmp_path / "plan.py"
    path.write_text(repr(PLAN))
    return str(path)


@pytest.fixture
def profile(tmp_path):
    lines = ["stage,instruction,frequency,time,energy,blocking_power_w"]
    for stage, forward_s in enumerate([0.02, 0.03]):
        for name, full_speed_s in ((F, forward_s), (B, 2 * forward_s)):
            for mhz in (1410, 1200, 990, 780):
                time_s, energy_j = modelled(full_speed_s, mhz)
                lines.append(f"{stage},{name},{mhz},{time_s},{energy_j},60")
    path = tmp_path / "profile.csv"
    path.write_text("\n".join(lines) + "\n")
    return str(path)


@pytest.fixture
def driver(nvidia):
    return nvidia(*[Gpu(power_w=300)] * 4)


@pytest.fixture
def serve(gputally, tmp_path):
    """Starts `gputally serve` with these flags, and gives its address."""
    with ExitStack() as stack:

        def start(*flags):
            return stack.enter_context(Server(gputally.binary, "serve", *flags, cwd=tmp_path)).url

        yield start


def planned(command, profile, *flags):
    done = command.run("tune", "pipeline", profile, "--microbatches", 2, *flags, "--json")
    return [[mhz for _, mhz in stage] for stage in json.loads(done.stdout)["plan"]]


def clocks_set(driver, gpu):
    changes = [each for each in driver.history() if each.gpu == gpu]
    assert {each.name for each in changes} <= {"core_clocks_mhz"}
    return [each.value and each.value[0] for each in changes]


def assert_restored(driver):
    assert [driver.settings(gpu).core_clocks_mhz for gpu in range(4)] == [None] * 4


def test_profiles_plans_and_applies_in_one_piece(in_new_process, gputally, tmp_path):
    def job():
        from toy_pipeline import Job

        options = {"measure_s": 0.6, "profile_clocks": 3, "save_to": "made/here"}
        return Job(replicas=2, forward_s=[0.012, 0.024], **options).run(
            lambda rank: rank.step_until(lambda report: report.after).to_dict()
        )

    found = in_new_process(job, env=JOBS | {"GPUTALLY_SIMULATE": "4"})
    assert found["warnings"] == []
    saved = tmp_path / "made/here/profile.csv"
    rows = list(csv.DictReader(saved.read_text().splitlines()))
    assert len(rows) == 2 * 2 * 3
    for row in rows:
        full_speed_s = 0.012 * (int(row["stage"]) + 1) * (1 if row["instruction"] == F else 2)
        time_s, energy_j = modelled(full_speed_s, int(row["frequency"]))
        assert 0.99 * time_s < float(row["time"]) < 1.5 * time_s
        # On a busy machine a thread wakes late, and meanwhile the GPU idles at 60 W.
        late_j = 60 * (float(row["time"]) - time_s)
        assert float(row["energy"]) == pytest.approx(energy_j + late_j, rel=0.2), row
        assert float(row["blocking_power_w"]) == pytest.approx(60, rel=0.15)

    reports = found["ranks"]
    assert [each.pop("clocks_mhz") for each in reports] == 2 * planned(gputally, saved)
    assert reports == [reports[0]] * 4
    report = reports[0]
    assert (report["gpus"], report["is_simulated"], report["profiled_clocks"]) == (4, True, 3)
    # Each pipeline has 0.216 s of work a step, at 240 W above idle.
    before = report["before"]
    assert before["energy_j"] - 4 * 60 * before["time_s"] == pytest.approx(2 * 0.216 * 240, rel=0.1)
    after = report["after"]
    assert after["energy_j"] - 4 * 60 * after["time_s"] < 0.98 * 2 * 0.216 * 240


def test_sets_the_plans_clocks_in_order_and_restores_them(in_new_process, driver, plan):
    def job(plan):
        from toy_pipeline import Job

        def script(rank):
            rank.get_tuned()
            for _ in range(2):
                rank.step(awaits_clocks=True)
                with rank.tuner.instruction("backward"):  # As in an evaluation.
                    pass
            rank.tuner.notify_straggler(1.5)
            while not any(rank.all_gather(bool(rank.job.caught))):
                rank.step(awaits_clocks=True)
            return sum(bool(clocks_mhz) for _, clocks_mhz in rank.log)

        return Job(plan=plan).run(script)

    found = in_new_process(job, plan, env=JOBS | driver.env)
    assert [name for name, _ in found["warnings"]] == ["pipeline-no-straggler-plan"]
    steps = found["ranks"][0]
    # The highest holds between steps, and 0 keeps the clock before it.
    assert clocks_set(driver, 0) == [1410, *steps * [780, 990, 1200, 1410], None]
    assert clocks_set(driver, 1)[-4 * steps - 1 :] == [*steps * [1200, 990, 780, 1410], None]
    assert clocks_set(driver, 2) == []


def switched_by(options):
    """With a server, the second notice is posted to it from outside."""
    import urllib.request

    from toy_pipeline import Job

    def notify(tuner, slowdown, replica):
        if "server" not in options or replica is None:
            return tuner.notify_straggler(slowdown, replica)
        url = f"{options['server']}/straggler/{tuner.report().server_job}"
        body = json.dumps({"slowdown": slowdown, "dp_rank": replica}).encode()
        return urllib.request.urlopen(url, body).close()

    def script(rank):
        rank.get_tuned()
        for slowdown, replica in ((1.3, None), (1.6, 1), (1, None)):
            if rank.number == 3:
                notify(rank.tuner, slowdown, replica)
            rank.step_until(lambda report, wanted=slowdown: report.straggler == wanted)
            rank.step(awaits_clocks=True)
        return rank.log

    return Job(replicas=2, gather_every_steps=2, **options).run(script)


@pytest.mark.parametrize("planner", ["own", "server"])
def test_a_notice_switches_all_ranks_at_one_step_and_back(
    in_new_process, gputally, serve, driver, profile, planner
):
    options = {"profile": profile} | ({"server": serve()} if planner == "server" else {})
    found = in_new_process(switched_by, options, env=JOBS | driver.env)
    assert found["warnings"] == []
    usual, slower, slowest = (planned(gputally, profile, *flags) for flags in ((), *STRAGGLERS))
    assert usual != slower != slowest
    # For each step, what each rank allowed for and the clocks that it had.
    steps = [list(zip(*step, strict=True)) for step in zip(*found["ranks"], strict=True)]
    assert [phase for phase, _ in groupby(steps)] == [
        [(1,) * 4, ([],) * 4],
        [(1,) * 4, (*usual, *usual)],
        [(1.3,) * 4, (*slower, *slower)],
        [(1.6,) * 4, (*slowest, *usual)],
        [(1,) * 4, (*usual, *usual)],
    ]
    assert_restored(driver)


def zeus_steps(url):
    from toy_pipeline import locked_mhz
    from waits import wait_until

    from gputally.zeus.optimizer.pipeline_frequency import PipelineFrequencyOptimizer

    def refusal(call, *arguments):
        try:
            call(*arguments)
        except RuntimeError as error:
            return str(error)

    may_set = "NVML_STANDIN_UNPRIVILEGED" not in os.environ
    with warnings.catch_warnings(record=True) as caught:
        optimizer = PipelineFrequencyOptimizer(0, 0, 0, 0, 1, 1, 1, 1, 1, url, "a/b?c #1")
        wait_until(lambda: locked_mhz(1) == 1410 or not may_set)
        for name, clock_mhz in 2 * [("forward", 990), ("backward", 780)]:
            optimizer.on_instruction_begin(name)
            wait_until(lambda wanted=clock_mhz: locked_mhz(1) == wanted or not may_set)
            if name == "backward":
                optimizer.on_step_end()
        wait_until(lambda: may_set or optimizer.frequency_controller.set_frequency(0) or caught)
        refusals = [refusal(optimizer.on_instruction_begin, "backward")]
        refusals += [refusal(optimizer.on_step_end)]
        wait_until(lambda: locked_mhz(1) == 1410 or not may_set)
        refusals += [refusal(PipelineFrequencyOptimizer, 0, 0, 0, 0, 1, 1, 2, 1, 1, url)]
    return {"refusals": refusals, "warnings": [each.message.id for each in caught]}


def test_zeuss_optimiser_follows_the_servers_plan(in_new_process, serve, driver, plan):
    Path(plan).write_text(repr([[(F, 990), (B, 780)]]))
    url = serve("--plan", plan)
    found = in_new_process(zeus_steps, url, env=JOBS | driver.unprivileged_env)
    assert found["warnings"] == ["pipeline-no-control"]
    found = in_new_process(zeus_steps, url, env=JOBS | driver.env)
    assert found["warnings"] == []
    assert clocks_set(driver, 1) == [1410, 990, 780, 990, 780, 1410, None]
    words = ["is forward, not backward", "more frequencies than expected", "status code 422"]
    assert all(each in text for each, text in zip(words, found["refusals"], strict=True))


def stopped_by(cause, options):
    from toy_pipeline import Job, locked_mhz
    from waits import wait_until

    def script(rank):
        claim = None
        if cause in ("order", "fewer"):
            rank.get_tuned()
            rank.step()
        if cause == "order" and rank.number == 1:
            claim = ["forward"] * 4
        if cause == "fewer":
            rank.order = []
        report = rank.get_stopped(claim=claim)
        rank.step()
        wait_until(lambda: locked_mhz(rank.number) is None)
        return report.warning.text

    return Job(**options).run(script)


@pytest.mark.parametrize(
    ("cause", "text", "name", "words"),
    [
        ("order", PLAN, "mismatch", "stage 1 ran forward as instruction 2 of a step, where the"),
        ("fewer", PLAN, "mismatch", "stage 0 ended a step after 0 of the schedule's 4"),
        ("plan", PLAN[1:], "untuned", "the plan is for 1 stage, but the pipeline has 2"),
        ("plan", [PLAN[0], PLAN[0]], "untuned", "for stage 1 are not the 4 that 1f1b runs"),
        ("plan", repr(PLAN).replace("1410", "1400"), "mismatch", "1400 MHz for stage 0, whose"),
        ("plan", "__import__('os').abort()", "untuned", "plan.py"),
    ],
    ids=["order", "fewer", "stages", "schedule", "clock", "code"],
)
def test_what_does_not_fit_gives_one_warning_and_full_speed(
    in_new_process, driver, plan, cause, text, name, words
):
    Path(plan).write_text(str(text))
    found = in_new_process(stopped_by, cause, {"plan": plan}, env=JOBS | driver.env)
    [[found_name, message]] = found["warnings"]
    assert found_name == f"pipeline-{name}"
    assert words in message
    assert all(words in each for each in found["ranks"])


def test_without_permission_or_a_gpu_training_goes_on(in_new_process, driver, nvidia):
    found = in_new_process(stopped_by, "refusal", {}, env=JOBS | driver.unprivileged_env)
    [[name, message]] = found["warnings"]
    assert name == "pipeline-no-control"
    assert "administrator" in message
    assert driver.history() == []

    def job():
        from toy_pipeline import Job

        return Job().run(lambda rank: [rank.get_stopped().before, rank.step()])

    found = in_new_process(job, env=JOBS | nvidia(Gpu()).env)
    assert (found["ranks"], len(found["warnings"])) == ([[None, None]] * 2, 1)


def test_without_energy_it_profiles_nothing(in_new_process, nvidia):
    driver = nvidia(
        Gpu(), Gpu(), missing=["GetTotalEnergyConsumption", "GetPowerUsage", "GetFieldValues"]
    )
    [[_, message]] = in_new_process(stopped_by, "sensor", {}, env=JOBS | driver.env)["warnings"]
    assert "energy cannot be measured" in message
    assert driver.history() == []


ENDLESS = """
import sys, gputally
tuner = gputally.PipelineTuner(
    stage=0, stages=1, microbatches=1, plan=sys.argv[1], warmup_steps=0, measure_s=0.1)
def step(meanwhile=lambda: None):
    with tuner.step():
        for name in ("forward", "backward"):
            with tuner.instruction(name):
                meanwhile()
while tuner.report().state != "tuned":
    step(lambda: __import__("time").sleep(0.002))
step(lambda: exec(input("slowed\\n")))
"""


@pytest.fixture
def slowed_job(driver, plan):
    """Waits in an instruction at 780 MHz, and runs the line that it is sent."""
    Path(plan).write_text(repr([[(F, 780), (B, 780)]]))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", ENDLESS, plan]
    with subprocess.Popen(command, env=os.environ | driver.env, text=True, **pipes) as job:
        try:
            assert job.stdout.readline() == "slowed\n"
            driver.wait_for(core_clocks_mhz=(780, 780))
            yield job
        finally:
            job.kill()


@pytest.mark.parametrize("end", ["sys.exit()", "1 / 0", signal.SIGTERM, signal.SIGKILL])
def test_clocks_return_however_the_job_ends(slowed_job, driver, end):
    if isinstance(end, str):
        slowed_job.communicate(end + "\n", timeout=60)
        assert driver.settings().core_clocks_mhz is None
    else:
        slowed_job.send_signal(end)
        assert slowed_job.wait(60) == -end
        driver.wait_for(core_clocks_mhz=None)


def test_a_hung_driver_holds_up_no_step_and_a_forked_child_restores_nothing(slowed_job, driver):
    def tell(line):
        slowed_job.stdin.write(f"{line}; print('done', flush=True); input()\n" if line else "\n")
        slowed_job.stdin.flush()
        return slowed_job.stdout.readline()

    assert tell("import os; os.waitpid(os.fork() or sys.exit(), 0)") == "done\n"
    assert driver.settings().core_clocks_mhz == (780, 780)
    assert tell(None) == "slowed\n"
    driver.trigger(0, "hang_setters")
    assert tell("[step() for _ in range(200)]; assert tuner.report().state == 'tuned'") == "done\n"
    driver.trigger(0, "wake_setters")
    slowed_job.communicate("\n", timeout=60)
    assert driver.settings().core_clocks_mhz is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"stage": 2}, "stage cannot be 2. Give a number from 0 to 1"),
        ({"microbatches": 0}, "microbatch"),
        ({"schedule": "zero-bubble"}, "gpipe"),
        ({"measure_s": float("nan")}, "measure_s cannot be nan"),
    ],
)
def test_impossible_options_are_refused(options, words):
    with pytest.raises(Error, match=words):
        PipelineTuner(**{"stage": 0, "stages": 2, "microbatches": 4} | options)


def test_a_plan_and_a_server_exclude_each_other(plan, own_port):
    server = f"http://127.0.0.1:{own_port}"
    with pytest.raises(Error, match="both a plan and a server"):
        PipelineTuner(stage=0, stages=2, microbatches=4, plan=plan, server=server)


def test_torch_schedules_and_zeuss_optimiser_on_gloo(frameworks_python, serve, tmp_path):
    folders = [Path(gputally.__file__).parent.parent, HERE.parent.parent / "examples/pipeline"]
    env = os.environ | {"PYTHONPATH": ":".join(map(str, folders)), "GPUTALLY_SIMULATE": "2"}
    env |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [frameworks_python, HERE / "jobs/torch_pipeline.py", f"file://{tmp_path}/meeting"]
    served = [[[F, 930], [B, 810]], [[F, 1410], [B, 1350]]]
    (tmp_path / "served.py").write_text(repr([list(map(tuple, stage)) for stage in served]))
    command.append(serve("--plan", "served.py"))
    processes = [
        subprocess.Popen(
            command, env=env | {"LOCAL_RANK": rank}, cwd=tmp_path, stdout=subprocess.PIPE
        )
        for rank in "01"
    ]
    try:
        ranks = [json.loads(each.communicate(timeout=300)[0]) for each in processes]
    finally:
        for each in processes:
            each.kill()

    assert [rank["zeus"] for rank in ranks] == served
    for name in ("1f1b", "gpipe", "interleaved"):
        plan = json.loads((tmp_path / name / "plan.json").read_text())
        assert plan["schedule"] == name
        assert [rank[name]["seen"] for rank in ranks] == plan["plan"]
        assert [rank[name]["state"] for rank in ranks] == ["tuned"] * 2
        last_mhz, restored_mhz = ranks[0][name]["ending_mhz"]
        assert last_mhz < restored_mhz == 1410
        tuned, untuned = ranks[1][name]["losses"]
        assert len(tuned[-1]) == 4
        assert tuned == untuned
