"""The options of `gputally predict`, its errors and its outputs."""

import csv
import json

import pytest
from predicting import EXAMPLES, SMALL, config, prediction, refusal, result

SITE = ["--settings", EXAMPLES / "gputally.toml"]


def test_the_fixed_interface(gputally):
    whole = result(gputally, SMALL, "--gpu a100-40gb --batch-size 2")
    (only,) = whole["predictions"]
    assert whole["schema"] == 1
    assert only["setup"]["batch_size"] == 2
    # Embedding and head; and in each block the projections, the gated layer and two norms.
    block = 2 * 1024 * 1024 + 2 * 1024 * 256 + 3 * 1024 * 2816 + 2 * 1024
    assert only["parameters"] == 2 * 32000 * 1024 + 16 * block + 1024
    for key in ("smact", "smocc", "drama"):
        assert 0 <= only[key]["low"] <= only[key]["value"] <= only[key]["high"] <= 1
    assert only["memory_mib"]["low"] < only["memory_mib"]["value"] < only["memory_mib"]["high"]


def test_what_has_no_labels_is_uncalibrated_in_every_output(gputally, tmp_path):
    only = prediction(gputally, SMALL)
    page = tmp_path / "page.html"
    lines = gputally.run("predict", SMALL, "--html", page).stdout.splitlines()
    for key, label in [("smact", "SMACT"), ("drama", "DRAMA"), ("energy_per_step_j", "Energy")]:
        assert (only[key]["calibrated"], only[key]["coverage"]) == (False, None)
        assert only[key]["rests_on"][1:] in page.read_text()
        assert any(line.startswith(label) and "uncalibrated" in line for line in lines)


def test_defaults_are_stated_and_options_are_not(gputally):
    stated = result(gputally, SMALL, "--optimizer sgd")["answer"][-1]
    assert stated == (
        "Defaults taken: --batch-size 8 --gpu a100-40gb --precision bf16 --sequence-length 2048."
    )


def test_a_gpu_without_the_stored_precision_takes_the_nearest(gputally):
    assert prediction(gputally, SMALL, "--gpu v100")["setup"]["precision"] == "fp16"


def test_frameworks_words_are_understood(gputally):
    options = "--gpus 2 --sharding FSDP --optimiser adamw_8bit --precision bf16-true --seq-len 99"
    setup = prediction(gputally, SMALL, options)["setup"]
    chosen = [setup[key] for key in ("sharding", "optimizer", "precision", "sequence_length")]
    assert chosen == ["zero3", "8bit-adam", "pure-bf16", 99]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--gpu a1000-40gb", "Did you mean a100-40gb?"),
        ("--gpu a100-50gb", "not a known GPU"),
        ("--gpu zzzzzzzz", "--list-gpus"),
        ("--batch-size 0", "a whole number from 1"),
        ("--batch-size 2.5", "a whole number from 1"),
        ("--batch-size 99999999999999999999", "a whole number from 1"),
        ("--batch-size 1,2", "2 sizes for 1 network"),
        ("--sequence-length 2,048", "without commas"),
        ("--loader-time nan", "a time from 0"),
        ("--precision fp7", "Choose from fp32, tf32"),
        ("--gpu v100 --precision bf16", "has no BF16"),
        ("--sweep-gpus h100,v100", "has no BF16"),
        ("--gpu a100 --precision fp8", "has no FP8"),
        ("--quantisation int4", "quantised weights cannot be trained"),
        ("--inference --checkpointing", "is for training"),
        ("--new-tokens 5", "Add --inference"),
        ("--sharding zero3", "Give more --gpus"),
        ("--gpus 3 --nodes 2", "cannot be spread evenly"),
        ("--gpus 3 --tensor-parallel 2", "one copy of the network takes 2"),
        ("--gpu 1g.10gb --gpus 2", "slices cannot work together"),
        ("--steps 5 --tokens 1B", "two lengths"),
        ("--epochs 3", "needs an epoch's length"),
        ("--tokens lots", "300k"),
        ("--tokens inf", "300k"),
        ("--smact-edges 0.7,0.2", "two rising numbers"),
    ],
)
def test_impossible_options_are_refused(gputally, options, expected):
    assert expected in refusal(gputally, SMALL, options)


def test_options_that_the_network_cannot_use_are_refused(gputally, save):
    assert "sequences" in refusal(gputally, config(save, "vit"), "--sequence-length 64")
    assert "KV cache" in refusal(gputally, config(save, "bert"), "--inference --new-tokens 8")
    assert "no network" in refusal(gputally)


def test_a_sequence_beyond_the_positions_is_warned_of(gputally):
    assert "2,048 positions" in gputally.run("predict", SMALL, "--sequence-length", 2049).stderr
    assert "positions" not in gputally.run("predict", SMALL, "--sequence-length", 2048).stderr


def test_class_edges_move_the_class(gputally):
    assert prediction(gputally, SMALL, "--smact-edges 0,0.001")["smact"]["class"] == "high"
    assert prediction(gputally, SMALL, "--smocc-edges 0.999,1")["smocc"]["class"] == "low"


def test_require_fit_has_its_own_status(gputally):
    assert gputally.run("predict", SMALL, "--batch-size", 1, "--require-fit").returncode == 0
    done = gputally.run("predict", SMALL, "--batch-size", 999, "--require-fit", check=False)
    assert (done.returncode, done.stderr) == (3, "gputally: 1 network is not sure to fit\n")


def test_networks_keep_their_order_and_their_batch_sizes(gputally, save):
    both = result(gputally, config(save, "vit"), config(save, "gpt2"), "--batch-size 64,2")
    seen = [(each["name"], each["setup"]["batch_size"]) for each in both["predictions"]]
    assert [("vit" in name, batch) for name, batch in seen] == [(True, 64), (False, 2)]


def test_rows_keep_their_own_batch_size_unless_one_is_given(gputally, shared_data, save):
    with (shared_data / "predict/split/mlp_train.csv").open() as file:
        lines = [next(file) for _ in range(121)]
    table = save("".join(lines), "rows.csv")
    own = [int(row["Batch Size"]) for row in csv.DictReader(lines)]
    for options, expected in [("", own), ("--batch-size 7", [7] * 120)]:
        rows = result(gputally, table, options)["predictions"]
        assert [row["setup"]["batch_size"] for row in rows] == expected
    assert gputally.run("predict", table).stdout.count("  yes  ") == 120


def test_the_list_of_gpus_holds_what_gpu_takes(gputally):
    names = [gpu["name"] for gpu in result(gputally, "--list-gpus")["gpus"]]
    for family in ("v100", "a100-40gb:1g.5gb", "b200", "mi250", "mi300", "rtx"):
        assert any(name.startswith(family) for name in names)
    swept = result(
        gputally, SMALL, "--precision fp32 --sweep-batch-sizes 1 --sweep-gpus", ",".join(names)
    )
    assert [row["gpu"] for row in swept["sweep"]] == names


def test_the_sites_names_make_the_sbatch_line(gputally):
    one = prediction(gputally, SMALL, *SITE, "--batch-size 2")
    assert one["setup"]["gpu"] == "a100-80gb"
    assert one["sbatch"] == "sbatch --partition=gpu --gres=gpu:a100:1 job.sh"
    assert one["smallest_gpu"]["sbatch"] == (
        "sbatch --partition=mig --gres=gpu:a100_3g.40gb:1 job.sh"
    )
    eight = prediction(gputally, SMALL, *SITE, "--gpus 8")
    assert eight["sbatch"] == "sbatch --partition=gpu --nodes=2 --gres=gpu:a100:4 job.sh"
    assert "give a node 4" in refusal(gputally, SMALL, *SITE, "--gpus 8 --nodes 1")


def test_pools_tell_the_sites_gpus_too(gputally, save):
    settings = save('[[pool]]\nnodes = "n[1-2]"\ngpus_per_node = 2\nmodel = "l40s"\n')
    only = prediction(gputally, SMALL, "--gpu h100 --gpus 4 --batch-size 1 --settings", settings)
    assert only["smallest_gpu"]["sbatch"] == "sbatch --nodes=2 --gres=gpu:l40s:2 job.sh"


def test_users_add_their_own_gpus(gputally, save):
    settings = save(
        '[[gpu]]\nname = "lab"\nlike = "a100-40gb"\nmemory_gib = 64\nslurm_name = ""\n'
        'constraint = "big|huge"\n'
    )
    own = prediction(gputally, SMALL, "--gpu lab --batch-size 1 --settings", settings)
    built_in = prediction(gputally, SMALL, "--gpu a100-40gb --batch-size 1")
    assert own["capacity_mib"] == 64 * 1024
    assert own["step_s"]["value"] == pytest.approx(built_in["step_s"]["value"])
    assert not own["step_s"]["calibrated"]
    assert own["sbatch"] == "sbatch --constraint='big|huge' --gres=gpu:1 job.sh"


def test_a_site_sets_its_context(gputally, save):
    settings = save("[predict]\ncontext_mib = 321\n")
    parts = prediction(gputally, SMALL, "--settings", settings)["memory_mib"]["parts"]
    assert parts["context_mib"] == 321


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ('name = "lab"', "not a built-in GPU"),
        ('name = "lab"\nmemory_gib = 8', "does not describe the whole card"),
        ('name = "a100-40gb"\nmemory_gib = 8', "a name of its own"),
        ('name = "lab"\nlike = "l4"\nsms = 0', ":4: 'sms' is zero"),
        ('name = "l4"\npartiton = "x"', "is not a setting"),
        ('partition = "x"', "has no name"),
    ],
)
def test_a_wrong_gpu_table_is_refused(gputally, save, table, expected):
    assert expected in refusal(gputally, SMALL, "--settings", save(f"[[gpu]]\n{table}\n"), status=1)


def test_a_files_name_stays_text(gputally, save, tmp_path):
    path = save(SMALL.read_text(), "<img src=x> it's.json")
    page = tmp_path / "page.html"
    done = gputally.run("predict", path, "--batch-size", 512, "--html", page, "--json")
    assert "<img src=x" not in page.read_text()
    assert "it'\\''s.json'" in json.loads(done.stdout)["findings"][0]["command"]
