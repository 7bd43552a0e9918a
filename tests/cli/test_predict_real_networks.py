"""The formula against published measurements that it was not fitted to."""

import csv
import json
import shutil
from statistics import fmean

import pytest
from labelled_runs import json_of
from predicting import config, prediction

FORMULA_ALONE = ("--method", "formula", "--baselines", "none", "--folds", "2", "--threads", "1")


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def evaluate(gputally, folder):
    return json_of(gputally, "evaluate", folder, *FORMULA_ALONE)


@pytest.fixture(scope="module")
def real(gputally, shared_data):
    return evaluate(gputally, shared_data / "predict")


def runs_of(real, name):
    return [run for run in real["real_runs"] if run["id"] == name]


@pytest.mark.parametrize(
    ("name", "rows", "most_error"),
    [
        ("real-cnn-memory", 12, 0.15),
        ("neusight-nvidia-training", 26, 0.15),
        ("llm-foundry", 216, 0.15),
        ("real-transformer-memory", 6, 0.2),
        ("neusight-nvidia-inference", 66, 0.2),
        ("neusight-amd", 43, 0.2),
        ("neusight-multi-gpu", 11, 0.2),
    ],
)
def test_mean_errors(real, name, rows, most_error):
    runs = runs_of(real, name)
    errors = [abs(run["predicted"] / run["measured"] - 1) for run in runs]
    (score,) = (each for each in real["real_scores"] if each["id"] == name)
    assert len(runs) == score["rows"] == rows
    assert score["mean_error_fraction"] == pytest.approx(sum(errors) / rows, rel=1e-3)
    assert score["mean_error_fraction"] <= most_error
    assert score["said_to_fit_fraction"] >= 0.95


def test_the_measurements_are_the_tables(real, shared_data):
    for name, table, column in [
        ("real-cnn-memory", "real_models/cnn_memory.csv", "max_gpu_memory_mib"),
        ("llm-foundry", "llm_foundry/mpt_training_throughput.csv", "Throughput (T/s)"),
    ]:
        published = [float(row[column]) for row in read_csv(shared_data / "predict" / table)]
        assert [run["measured"] for run in runs_of(real, name)] == pytest.approx(published)


def test_no_prediction_depends_on_its_own_measurement(gputally, shared_data, tmp_path):
    """Spoils the times of one network and the real CNNs' memory."""

    def predictions(factor):
        folder = tmp_path / str(factor)
        (folder / "split").mkdir(parents=True)
        shutil.copy(shared_data / "predict/split/transformer_train.csv", folder / "split")
        for table, column in [
            ("neusight/e2e_latency.csv", "label_all_e2e_latency"),
            ("real_models/cnn_memory.csv", "max_gpu_memory_mib"),
        ]:
            source = shared_data / "predict" / table
            (folder / table).parent.mkdir()
            for described in filter(lambda path: path.is_dir(), source.parent.iterdir()):
                (folder / table).with_name(described.name).symlink_to(described)
            rows = read_csv(source)
            for row in rows:
                if row.get("model_name", "gpt2_large") == "gpt2_large":
                    row[column] = float(row[column]) * factor
            with (folder / table).open("w", newline="") as file:
                writer = csv.DictWriter(file, rows[0])
                writer.writeheader()
                writer.writerows(rows)
        return evaluate(gputally, folder)["real_runs"]

    for before, after in zip(predictions(1), predictions(2), strict=True):
        is_spoilt = before["measured"] != after["measured"]
        assert (before["predicted"] == after["predicted"]) == is_spoilt, before["name"]


def test_real_cnns_through_the_plain_command(gputally, shared_data):
    folder, errors = shared_data / "predict/real_models", []
    for row in read_csv(folder / "cnn_memory.csv"):
        name = f"{row['model'].replace('resnet', 'resnet50')}_{row['batch']}.model"
        only = prediction(gputally, folder / "summaries" / name, f"--batch-size {row['batch']}")
        errors.append(abs(only["memory_mib"]["value"] / int(row["max_gpu_memory_mib"]) - 1))
    assert fmean(errors) <= 0.15


# Width, heads and layers, from LLM Foundry's recipes.
MPT = {"125m": (768, 12, 12), "1b": (2048, 16, 24), "7b": (4096, 32, 32), "70b": (8192, 64, 80)}


def test_llm_foundry_through_the_plain_command(gputally, shared_data, save):
    rows = read_csv(shared_data / "predict/llm_foundry/mpt_training_throughput.csv")
    errors = []
    for row in [row for row in rows if row["Model"] in MPT][::4]:
        shape = dict(zip(("d_model", "n_heads", "n_layers"), MPT[row["Model"]], strict=True))
        shape |= {"model_type": "mpt", "vocab_size": 50368, "max_seq_len": int(row["SeqLen (T)"])}
        only = prediction(
            gputally,
            save(json.dumps(shape)),
            f"--gpu {row['GPU']} --gpus {row['# GPUs']} --seq-len {row['SeqLen (T)']}",
            f"--batch-size {row['MicroBatchSize']} --accumulation {row['GradAccum']}",
            f"--precision {row['Precision'].removeprefix('amp_')}",
            "--sharding zero3 --fused-loss --optimizer fused-adam",
            "--checkpointing" if row["Activation Checkpointing"] == "True" else "",
        )
        assert only["fits"], row
        errors.append(abs(only["tokens_per_s"] / float(row["Throughput (T/s)"]) - 1))
    assert fmean(errors) <= 0.15


def test_a_run_that_is_mostly_weights_has_a_narrow_interval(gputally, shared_data):
    """GPT-2 XL took 36,206 MiB at this batch size, of the A100's 40 GB."""
    summary = shared_data / "predict/real_models/summaries/gpt2_xl_bs2_sl512.txt"
    only = prediction(gputally, summary, "--batch-size 2 --seq-len 512")
    assert 16 * only["parameters"] / 2**20 < only["memory_mib"]["low"] < 36_206
    assert only["memory_mib"]["high"] > 36_206
    assert only["verdict"] == "yes"


def test_no_measurement_backs_a_step_that_waits_for_the_host(gputally, save):
    bert = config(save, "bert")
    assert prediction(gputally, bert, "--batch-size 8")["step_s"]["calibrated"]
    assert not prediction(gputally, bert, "--batch-size 8 --loader-time 5")["step_s"]["calibrated"]


CONFIG = {"model_type": "gpt2", "n_embd": 256, "n_head": 4, "n_layer": 2, "vocab_size": 1000}
HEADER = "model_name,seqlen,batch,device,mode,option,label_all_e2e_latency\n"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("tiny,64,2,NVIDIA_L4,train,,0", "not a number above 0"),
        ("tiny,64,2.5,NVIDIA_L4,train,,10", "not a count"),
        ("tiny,64,2,Abacus,train,,10", "the GPU 'Abacus' is unknown"),
        ("tiny,64,2,NVIDIA_L4,train,xp4,10", "the option 'xp4' is unknown"),
        ("tiny,64,2,NVIDIA_L4,training,,10", "the mode 'training' is unknown"),
        ("absent,64,2,NVIDIA_L4,train,,10", "absent.json"),
    ],
)
def test_a_bad_row_is_named(gputally, save, tmp_path, row, cause):
    (tmp_path / "split").mkdir()
    save(json.dumps(CONFIG), "neusight/DLmodel_configs/tiny.json")
    save(f"{HEADER}tiny,64,1,NVIDIA_L4,inf,,5\n{row}\n", "neusight/e2e_latency.csv")
    message = gputally.error("predict", "evaluate", tmp_path)
    assert "e2e_latency.csv:3" in message
    assert cause in message
