"""Slurm's JSON, Sonar, the published traces and plain tables, on small files of their shapes."""

import json

import pytest
from exports import export, hours_by, notices, row, states, totals

TEN = 1_742_032_800  # 2025-03-15T10:00:00Z


def slurm_job(version, job_id, state, start, end, gpus, task=None):
    def optional(number):
        if version < 23:
            return number
        return {"set": number is not None, "infinite": False, "number": number or 0}

    tres = [{"type": "cpu", "name": "", "count": 4}, {"type": "energy", "name": "", "count": -2}]
    tres += [{"type": "gres", "name": name, "count": gpus} for name in ("gpu", "gpu:a100")]
    elapsed = (end or start + 1800) - start if start else 0
    return {
        "job_id": job_id,
        "user": "ada",
        "name": 'a "quoted" ]} name',
        "nodes": "n1" if start else "None assigned",
        "array": {"job_id": 0 if task is None else 50, "task_id": optional(task)},
        "state": {"current": [state] if version >= 23.11 else state},
        "exit_code": {"status": ["SUCCESS"] if version >= 23.11 else "SUCCESS"},
        "time": {"submission": TEN - 3600, "eligible": 0, "start": start, "end": end}
        | {"elapsed": elapsed, "limit": optional(240)},
        "tres": {"allocated": tres if start else [], "requested": tres},
        "steps": [{"step": {"name": "batch"}, "tres": {"allocated": tres}}] if start else [],
    }


def slurm_json(version):
    jobs = [
        slurm_job(version, 57, "FAILED", TEN, TEN + 7200, 2, task=0),
        slurm_job(version, 58, "RUNNING", TEN, 0, 4),
        slurm_job(version, 59, "PENDING", 0, 0, 8),
    ]
    return json.dumps({"meta": {}, "jobs": jobs, "errors": []}, indent=1)


@pytest.mark.parametrize("version", [21.08, 23.02, 23.11, 25.11])
def test_slurm_json(gputally, save, version):
    path = save(slurm_json(version))
    report = gputally.report(path)
    assert totals(report) == (3, 3, 6, 1)
    assert states(report) == {"FAILED": 1, "RUNNING": 1, "PENDING": 1}
    assert report["time_limits"]["gpu_time_used_share"] == 0.5
    same_task = save(export(row("50_0", gpus=2, state="FAILED")))
    assert totals(gputally.report(path, same_task, save(slurm_json(version) * 2))) == (3, 3, 6, 1)


def test_slurm_json_that_is_cut_short_empty_or_failed(gputally, save):
    text = slurm_json(25.11)
    cut = gputally.report(save(text[: text.index('"job_id": 58')]))
    assert (totals(cut), cut["inputs"][0]["rejected"]) == ((1, 1, 4, 1), 1)
    failed = gputally.report(save('{"jobs": [], "errors": [{"description": "no slurmdbd"}]}'))
    assert failed["jobs"]["attempts"] == 0
    assert "no slurmdbd" in notices(failed)["query-errors"]["example"]


def test_sonar(gputally, save):
    tres = "gres/gpu:a100=2,gres/gpu=2,mem=8G"

    def snapshot(**job):
        job |= {"job_id": 7, "submit_time": "2025-03-15T10:00:00+01:00", "nodes": ["n1"]}
        job |= {"start_time": "2025-03-15T11:00:00+01:00", "time_limit": 4 * 3600 + 2}
        job |= {"sacct": {"AllocTRES": tres, "ElapsedRaw": job.pop("run")}}
        jobs = [job | {"user_name": "ada"}, job | {"job_step": "batch"}]
        return json.dumps({"meta": {}, "data": {"attributes": {"slurm_jobs": jobs}}}) + "\n"

    ended = snapshot(job_state="COMPLETED", run=7200, end_time="2025-03-15T13:00:00+01:00")
    lines = save(snapshot(job_state="RUNNING", run=60) + ended)
    report = gputally.report(lines)
    assert totals(report) == (1, 1, 4, 1)
    assert report["time_limits"]["gpu_time_used_share"] == 0.5
    assert "8192" in gputally.run("query", "select memory_mib from jobs", lines, "--csv").stdout

    times = "Start=2025-03-15T10:00:00Z,End=2025-03-15T12:00:00Z"
    pairs = save(
        f'v=0.1.0,JobID=7,User=ada,State=COMPLETED,{times},"AllocTRES=cpu=1,gres/gpu=2"\n'
        f'v=0.1.0,JobID=7.batch,State=COMPLETED,{times},"AllocTRES=cpu=1,gres/gpu=2"\n'
        "v=0.1.0,error=sacct failed\n"
    )
    report = gputally.report(pairs)
    assert (totals(report), report["inputs"][0]["rejected"]) == ((1, 1, 4, 1), 1)
    assert totals(gputally.report(lines, pairs)) == (1, 1, 4, 1)


def test_seren(gputally, save):
    report = gputally.report(
        save(
            "job_id,user,node_num,gpu_num,cpu_num,type,state,submit_time,start_time,end_time,duration,queue,gpu_time\n"
            "1,u1,1,8,128,SFT,PREEMPTED,2023-03-01 00:00:00+08:00,"
            "2023-03-01 00:01:00+08:00,2023-03-01 01:01:00+08:00,3600,60,28800.0\n"
            "2,u2,1,0,4,CPU,COMPLETED,2023-03-01 00:00:00+08:00,"
            "2023-03-01 00:00:00+08:00,2023-03-01 01:00:00+08:00,3600,0,0.0\n"
        )
    )
    assert (report["inputs"][0]["format"], totals(report)) == ("acme-seren", (2, 1, 8, 2))
    assert {"name": "queue", "taken_for": "wait, in seconds"} in report["inputs"][0]["columns"]


def test_kalos_durations_include_the_wait(gputally, save):
    day = "2023-05-17 {}:00:00+00:00".format
    path = save(
        "job_id,user,gpu_num,mem_per_pod_GB,state,submit_time,start_time,end_time,fail_time,stop_time,duration,queue\n"
        f"a,u,8,1000,FAILED,{day(10)},{day(11)},{day(13)},{day(13)},,10800,3600.0\n"
        f"b,u,1,1000,RUNNING,{day(10)},{day(11)},,,,18000,3600.0\n"
        f"c,u,4,1000,CANCELLED,{day(10)},,{day(12)},,{day(12)},7200,\n"
    )
    assert totals(gputally.report(path)) == (3, 3, 16 + 4, 1)
    assert totals(gputally.report(path, "--as-published")) == (3, 3, 24 + 5 + 8, 1)


@pytest.mark.parametrize(("origin", "unset"), [(0, -1), (1_610_000_000, 0)])
def test_supercloud(gputally, save, origin, unset):
    def job(job_id, state, submit, start, end, tres, nodes="['r1-n1', 'r2-n2']"):
        start, end = (unset if time is None else origin + time for time in (start, end))
        return (
            f'{job_id},16618712154521,\\N,"{nodes}",9223372036854784308,{state},4294967295,35072,'
            f'{origin + submit},{start},{end},"{tres}","1=4,4=1,1002=1",LLSUB:BATCH\n'
        )

    path = save(
        "id_job,id_user,kill_requid,nodelist,mem_req,state,timelimit,exit_code,"
        "time_submit,time_start,time_end,tres_alloc,tres_req,job_type\n"
        + job(99999999999991, 1024, 100, 200, 3800, "1=4,2=38400,4=1,1002=2")
        + job(99999999999991, 11, 3800, 3900, 11100, "1=4,1001=1")
        + job(99999999999992, 4, 100, None, 500, "", nodes="[]")
        + job(99999999999993, 3, 100, 200, 300, "1=4,2=1002,4=1")
    )
    report = gputally.report(path)
    assert totals(report) == (4, 3, 4, 1)
    assert states(report) == {"REQUEUED": 1, "OUT_OF_MEMORY": 1, "CANCELLED": 1}
    assert hours_by(report, "gpu_model") == {"volta": 2, "tesla": 2}
    assert ("relative-times" in notices(report)) == (origin == 0)
    assert gputally.report(path, "-N", "r2-n2")["jobs"]["attempts"] == 3


def test_philly(gputally, save):
    def attempt(start, end, *machines):
        start, end = (f"2017-10-07 {hour}:00:00" if hour else "None" for hour in (start, end))
        detail = [{"ip": f"m{i}", "gpus": ["gpu"] * gpus} for i, gpus in enumerate(machines)]
        return {"start_time": start, "end_time": end, "detail": detail}

    common = {"vc": "ee9e8c", "user": "u", "submitted_time": "2017-10-07 09:00:00"}
    log = [
        common
        | {"jobid": "a", "status": "Pass", "attempts": [attempt(10, 11, 8), attempt(12, 14, 4, 4)]},
        common | {"jobid": "b", "status": "Killed", "attempts": []},
        common | {"jobid": "c", "status": "Failed", "attempts": [attempt(None, 11, 1)]},
        common | {"jobid": "d", "status": "Pass", "attempts": [attempt(13, None, 2)]},
    ]
    report = gputally.report(save(json.dumps(log)))
    assert totals(report) == (5, 4, 8 + 16 + 2, 1)
    assert report["inputs"][0]["rows"] == 4
    assert states(report) == {"REQUEUED": 1, "COMPLETED": 1, "FAILED": 1, "RUNNING": 1}
    assert report["jobs"]["gpu_hours_is_lower_bound"]


def test_helios_with_its_gpus_by_date(gputally, save):
    jobs = save(
        "job_id,user,vc,gpu_num,cpu_num,node_num,state,submit_time,start_time,end_time,duration,queue\n"
        "1,u,vcA,4,4,1,COMPLETED,"
        "2020-06-01 00:00:00,2020-06-01 00:00:00,2020-06-03 00:00:00,172800,0\n"
        "2,u,vcA,1,4,1,SUSPENDED,"
        "2020-06-01 00:00:00,2020-06-01 00:00:00,2020-06-01 01:00:00,3600,0\n"
    )
    report = gputally.report(
        jobs, save("date,vcA,vcB,total\n2020-06-01,8,0,8\n2020-06-02,8,8,16\n")
    )
    assert totals(report) == (2, 2, 193, 1)
    assert report["ledger"]["gpu_hours"]["capacity"] == 24 * (8 + 16)


def test_a_list_of_machines_gives_capacity_and_models(gputally, save):
    machines = save("machine,gpu_type,cap_cpu,cap_gpu\nn1,V100,96,8\nn2,T4,96,2\nc1,CPU,96,0\n")
    report = gputally.report(save(export(row())), machines)
    assert hours_by(report, "gpu_model") == {"v100": 2}
    assert report["ledger"]["gpu_hours"]["capacity"] == 10 * 3


def test_pai_without_headers(gputally, save):
    jobs = save("j1,i1,u1,Terminated,1000.0,9000.0\nj2,i2,u2,Failed,1000.0,\n")
    tasks = save(
        "j1,worker,4.0,Terminated,1700.0,5300.0,600.0,29.3,50.0,V100\n"
        "j1,ps,1.0,Terminated,1600.0,5300.0,600.0,29.3,,\n"
        "j2,worker,1.0,Failed,1200.0,,600.0,29.3,100.0,T4\n"
    )
    report = gputally.report(jobs, tasks)
    assert totals(report) == (3, 2, 4 * 0.5, 2)
    assert report["waits"]["mean_wait_s"] == (600 + 200) / 2
    assert report["jobs"]["unknown_run_attempts"] == 1
    assert gputally.report(tasks, "--as-published")["jobs"]["gpu_hours"] == 0.5
    assert totals(gputally.report(jobs)) == (2, None, None, 2)


def test_openb(gputally, save):
    report = gputally.report(
        save(
            "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time\n"
            "pod-0,12000,16384,1,250,,LS,Running,0,14400,0\n"
            "pod-1,6000,12288,8,1000,,BE,Succeeded,100,3800,200\n"
            "pod-2,6000,12288,1,460,,BE,Pending,100,900,\n"
            "pod-3,6000,12288,0,0,,BE,Failed,100,900,100\n"
        )
    )
    assert totals(report) == (4, 3, 1 + 8, None)
    assert report["jobs"]["never_started"] == 1
    assert "RUNNING" not in states(report)


@pytest.mark.parametrize(
    "text",
    [
        (
            "Job ID,Owner,# GPUs,Started At,Finished At\n"
            "123_4,a,2,2025-03-15 10:00,2025-03-15 13:00\n"
            "1234,b,0.5,2025-03-15 10:00,2025-03-15 12:00\n"
        ),
        "id,username,ngpus,Run time (min)\n1.0,a,2,180\n2.0,b,1,60\n",
        "job,user,nodes,gpus_per_node,runtime\n1.pbs,a,2,1,3h\n2.pbs,b,1,1,01:00:00\n",
        "user,gpus,duration_h\na,gpu:a100:2,3\nb,1 GPU,1\n",
        (
            '[{"id": 1, "user": "a", "gpus": 2, "duration": 10800},'
            ' {"id": 2, "user": "b", "gpus": 1, "duration": 3600}]'
        ),
        (
            '{"id": 1, "user": "a", "gpus": 2, "duration": 10800}\n'
            '{"user": "b", "id": 2, "gpus": 1, "duration": 3600}\n'
        ),
    ],
)
def test_a_plain_table_by_common_names(gputally, save, text):
    assert totals(gputally.report(save(text))) == (2, 2, 7, 2)


def test_equal_rows_without_ids_are_different_jobs(gputally, save):
    twice = "gpus,duration\n1,3600\n1,3600\n"
    assert gputally.report(save(twice))["jobs"]["attempts"] == 2
    assert gputally.report(save(twice), save(twice + "1,3600\n2,60\n"))["jobs"]["attempts"] == 4


def test_a_mapping_in_the_settings(gputally, save):
    table = save("Nr;Wer;Karten;Dauer;Ausgang\n1;ada;2;90;fertig\n")
    assert "[job_columns]" in gputally.error("report", table)
    settings = save(
        '[job_columns]\nid = "Nr"\nuser = "Wer"\ngpus = "Karten"\nstate = "Ausgang"\n'
        'duration = { column = "Dauer", unit = "min" }\n[states]\nfertig = "completed"\n'
    )
    report = gputally.report(table, "--settings", settings)
    assert (totals(report), states(report)) == ((1, 1, 3, 1), {"COMPLETED": 1})
    assert {"name": "Dauer", "taken_for": "run time, in minutes"} in report["inputs"][0]["columns"]


def test_dates_and_relative_times_do_not_add_up(gputally, save):
    relative = save("id,start,end,gpus\n1,0,3600,1\n")
    assert "--against" in gputally.error("report", relative, save(export(row())))
    assert gputally.report(relative, "--since", "30min")["jobs"]["gpu_hours"] == 0.5
    assert "no dates" in gputally.error("report", relative, "--since", "2025-03-01", status=2)


ODD_STATES = {
    "sacct-json": json.dumps({"jobs": [slurm_job(25.11, 1, "Broke", TEN, TEN + 3600, 2)]}),
    "supercloud": "id_job,state,time_start,time_end,tres_alloc\n1,Broke,100,3700,1002=2\n",
    "alibaba-pai-tasks": "job_name,status,start_time,end_time,plan_gpu\nj,Broke,100,3700,200\n",
}


@pytest.mark.parametrize("form", ODD_STATES)
def test_own_words_for_states_hold_in_every_format(gputally, save, form):
    path = save(ODD_STATES[form])
    assert "unknown-states" in notices(gputally.report(path))
    report = gputally.report(path, "--settings", save('[states]\nbroke = "failed"'))
    assert (report["inputs"][0]["format"], states(report)) == (form, {"FAILED": 1})
    assert "unknown-states" not in notices(report)
