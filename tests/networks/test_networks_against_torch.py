"""Real networks in every form, against PyTorch's own counts of their parameters and FLOPs."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from hugging_face_families import FAMILIES

ROOT = Path(__file__).resolve().parents[2]
WHOLE = ["bert", "gpt2", "vit", "resnet50"]
TAKE_IMAGES = ["vit", "deit", "dino", "swin", "resnet", "convnext", "mobilenet"]
FORMS = [
    *[f"{name}.config" for name in FAMILIES],
    *[f"{name}.{form}" for name in WHOLE for form in ("trace", "torchinfo")],
    *["llama.trace", "swin.trace", "bert.tree", "gpt2.tree", "llama.tree"],
    *[f"small-{name}.onnx" for name in ("bert", "gpt2", "vit", "resnet")],
    *[f"tv-resnet50.{form}" for form in ("torchinfo", "default", "columns")],
    "tv-mobilenet.torchinfo",
]


@pytest.fixture(scope="module")
def described(frameworks_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    settings = {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "XDG_CONFIG_HOME": str(folder)}
    subprocess.run(
        [frameworks_python, Path(__file__).parent / "describe_with_torch.py", folder],
        env=os.environ | settings | {"PYTHONPATH": str(ROOT / "build/release/python")},
        check=True,
        timeout=900,
    )
    return folder


@pytest.fixture(scope="module")
def facts(described):
    return json.loads((described / "facts").read_text())


@pytest.fixture
def predict(gputally, described):
    def run(file, tokens=64):
        flags = [described / file, "--batch-size", 2, "--json"]
        if not any(name in file for name in TAKE_IMAGES):
            flags += ["--sequence-length", tokens]
        result = json.loads(gputally.run("predict", *flags).stdout)
        return result["predictions"][0] | {"notices": {each["id"] for each in result["notices"]}}

    return run


@pytest.mark.parametrize("file", FORMS)
def test_counts_are_pytorchs(predict, facts, file):
    found, expected = predict(file), facts[file.partition(".")[0]]
    assert found["unknown_operators"] == []
    assert found["parameters"] == expected["parameters"]
    for key in expected.keys() - {"parameters"}:
        # PyTorch also counts the small product that makes the table of rotary positions.
        assert found[key] == pytest.approx(expected[key], rel=1e-5), key


@pytest.mark.parametrize("name", ["bert", "gpt2", "llama", "xlnet"])
def test_a_trace_grows_with_the_sequence_as_the_config_does(predict, name):
    traced, configured = predict(f"{name}.trace", 400), predict(f"{name}.config", 400)
    assert traced["forward_flops"] == pytest.approx(configured["forward_flops"], rel=1e-5)


@pytest.mark.parametrize("name", WHOLE)
def test_the_forms_agree_on_memory(predict, name):
    sizes = [
        predict(f"{name}.{form}")["memory_mib"]["value"]
        for form in ("config", "trace", "torchinfo")
    ]
    assert max(sizes) < 1.05 * min(sizes)


def test_a_shallow_summary_is_filled_in_and_says_so(predict, facts):
    found = predict("bert.shallow")
    assert "summary-too-shallow" in found["notices"]
    assert found["parameters"] == facts["bert"]["parameters"]
    assert found["forward_flops"] == pytest.approx(facts["bert"]["forward_flops"], rel=0.02)


def test_folded_batch_norms_are_said(predict):
    assert "folded-batch-norm" in predict("small-resnet.onnx")["notices"]


CONVOLUTION_FLOPS, LINEAR_FLOPS = 2 * 5 * 36 * 8 * 27, 2 * 5 * 288 * 4


def test_tracing_leaves_a_module_as_it_was(facts):
    assert facts["live"]["is_unchanged"]
    (found,) = facts["live"]["result"]["predictions"]
    assert found["parameters"] == (27 + 1) * 8 + 16 + (288 + 1) * 4 + 8
    # The image needs no gradient.
    assert found["training_flops"] == 2 * CONVOLUTION_FLOPS + 3 * LINEAR_FLOPS


def test_frozen_layers_have_no_backward_pass(facts):
    (found,) = facts["frozen"]["predictions"]
    assert found["training_flops"] == CONVOLUTION_FLOPS + 2 * LINEAR_FLOPS


def test_recurrent_layers_count_their_gates(facts):
    (found,) = facts["lstm"]["predictions"]
    assert found["forward_flops"] == 2 * 3 * 10 * 64 * ((8 + 16) + (16 + 16))


def test_experts_are_stored_whole_and_run_in_part(facts):
    traced, configured = facts["experts"]["predictions"]
    for found in (traced, configured):
        assert found["parameters"] - found["active_parameters"] == 6 * 3 * 4096 * 14336
    assert traced["forward_flops"] == pytest.approx(configured["forward_flops"], rel=1e-5)


def test_calls_that_are_not_understood_are_listed(facts):
    assert facts["odd"]["predictions"][0]["unknown_operators"] == ["lgamma"]


def test_a_wrong_input_is_explained(facts):
    assert "Linear cannot run on the meta device" in facts["wrong-shape"]
