"""Training in real processes: one, two, sharded, and killed."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from datasets import load_from_disk
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

import lact
from lact.query.shapes import TYPES
from tests.support import ROOT, TINY_TRAINING, accelerate_launch, as_options, read_jsonl, run_python, torchrun

SPY = ROOT / "tests/train/spy.py"
# Four steps a stage, each with the stage's exact shares.
SETTINGS = TINY_TRAINING | {"examples": 240, "batch_size": 20, "checkpoint_steps": 3, "logging_steps": 1}


@pytest.fixture(scope="module")
def reference(tmp_path_factory, graph_folder, tiny_model):
    """Uninterrupted runs on one process, by whether they use LoRA. Like the launches, they use one thread."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    runs = {
        lora: lact.fine_tune(
            graph_folder, tmp_path_factory.mktemp("one"), model=tiny_model, lora=lora, **SETTINGS
        )
        for lora in (False, True)
    }
    torch.set_num_threads(threads)
    return runs


@pytest.fixture
def launch(graph_folder, tiny_model, tmp_path):
    def train(launcher, settings, check=True, **variables):
        options = as_options(SETTINGS | settings | {"model": tiny_model, "output": tmp_path / "run"})
        return run_python(*launcher, SPY, "train", graph_folder, *options, check=check, **variables)

    return train


def assert_same_training(run, expected, tolerance):
    weights = [load_file(next((each / "model").glob("*.safetensors"))) for each in (run, expected)]
    torch.testing.assert_close(*weights, atol=tolerance, rtol=0)
    # Adam would hide a wrongly scaled gradient from the weights.
    for key in ("loss", "grad_norm", "loss_hard", "tokens_easy", "stage"):
        logs = [
            [row[key] for row in read_jsonl(each / "model/log.jsonl") if key in row]
            for each in (run, expected)
        ]
        assert len(logs[0]) == 12
        assert logs[0] == pytest.approx(logs[1], rel=1e-3)


def consumed_shares(run, records, codec):
    """The difficulties of the examples in each step, from the tokens that reached the model."""
    difficulty = {
        tuple(codec.encode_prompt(row["prompt"]) + codec.encode_completion(row["completion"])): row[
            "difficulty"
        ]
        for row in load_from_disk(run / "corpus")
    }
    steps = [Counter() for _ in range(12)]
    for passes in map(read_jsonl, records):
        for number, tokens in enumerate(passes):
            ends = [place + 1 for place, token in enumerate(tokens) if token == codec.end_token]
            assert ends[-1] == len(tokens), "padding"
            examples = [tuple(tokens[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
            # Popping shows that no example comes twice.
            steps[number * 12 // len(passes)].update(map(difficulty.pop, examples))
    assert not difficulty
    return [[step[level] for level in (1, 2, 3)] for step in steps]


STAGED = [[16, 2, 2]] * 4 + [[2, 16, 2]] * 4 + [[2, 2, 16]] * 4


@pytest.mark.parametrize("processes", [1, pytest.param(2, marks=pytest.mark.cpu)])
def test_the_batches_that_the_model_consumes_have_each_stages_shares(
    launch, reference, codec, tmp_path, processes
):
    result = launch(torchrun(2) if processes == 2 else [], {"micro_batch_size": 5}, RECORD_IN=str(tmp_path))
    records = list(tmp_path.glob("rank*.jsonl"))
    assert len(records) == processes
    assert consumed_shares(tmp_path / "run", records, codec) == STAGED
    assert_same_training(tmp_path / "run", reference[True], 1e-4)
    assert result.stdout == ""


@pytest.mark.parametrize("lora", [False, True])
def test_a_run_killed_in_stage_2_resumes_to_the_same_weights(
    launch, reference, graph_folder, tiny_model, tmp_path, lora
):
    assert launch([], {"lora": lora}, check=False, KILL_AT_PASS="8").returncode == -9
    run = (tmp_path / "run").rename(tmp_path / "moved")
    assert not (run / "model").exists()
    (run / "checkpoints/checkpoint-9").mkdir()  # as if cut short while saving
    options = SETTINGS | {"model": tiny_model, "lora": lora}
    with pytest.raises(lact.LactError, match=r"unfinished training with other settings \(seed\)"):
        lact.fine_tune(graph_folder, run, seed=1, **options)
    result = run_python(SPY, "train", graph_folder, "-o", run, *as_options(options), RECORD_IN=str(tmp_path))
    assert len(read_jsonl(tmp_path / "rank0.jsonl")) == 6, result.stderr
    assert_same_training(run, reference[lora], 0)


@pytest.mark.deepspeed
@pytest.mark.parametrize("lora", [False, True])
def test_zero3_on_two_processes_matches_one_through_a_kill(launch, reference, codec, tmp_path, lora):
    settings = {"lora": lora, "zero3": True, "micro_batch_size": 5, "gradient_checkpointing": True}
    assert launch(torchrun(2), settings, check=False, KILL_AT_PASS="15", RECORD_IN=str(tmp_path)).returncode
    run = tmp_path / "run"
    assert len(list(run.glob("checkpoints/checkpoint-6/*/zero_pp_rank_?_*_optim_states.pt"))) == 2
    records = list(tmp_path.glob("rank*.jsonl"))
    for record in records:  # Keep the passes that the checkpoint holds.
        record.write_text("".join(record.read_text().splitlines(keepends=True)[:12]))
    launch(torchrun(2), settings, RECORD_IN=str(tmp_path))
    assert consumed_shares(run, records, codec) == STAGED
    assert_same_training(run, reference[lora], 1e-4)

    tokens = torch.arange(20)[None]
    sharded, single = (
        AutoModelForCausalLM.from_pretrained(each / "model") for each in (run, reference[lora])
    )
    torch.testing.assert_close(sharded(tokens).logits, single(tokens).logits, atol=1e-3, rtol=0)


@pytest.mark.deepspeed
def test_a_sharded_grounded_run_ends_with_its_blend(linked_run, tiny_model, tmp_path):
    settings = {"style": "grounded", "max_tokens": 256, "zero3": True, "blend_queries": 1}
    options = as_options(TINY_TRAINING | settings | {"model": tiny_model, "output": tmp_path})
    run_python(*torchrun(2), "-m", "lact.cli.main", "train", linked_run, *options)
    assert len(list(tmp_path.glob("blends/*/blend.json"))) == 1


@pytest.mark.deepspeed
def test_two_nodes_match_one_process_after_one_is_killed(launch, reference, tmp_path):
    def on_two_nodes(kill_at):
        nodes = accelerate_launch("--config_file", ROOT / "accelerate_config.yaml", "--mixed_precision", "no")
        nodes += ["--num_machines", 2, "--num_processes", 2, "--same_network", "--rdzv_backend", "static"]

        def node(rank):
            variables = {"KILL_AT_PASS": kill_at if rank else ""}
            return launch([*nodes, "--machine_rank", rank], {}, check=not kill_at, **variables)

        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(node, range(2)))

    assert all(node.returncode for node in on_two_nodes("8"))
    assert "checkpoint-6" in on_two_nodes("")[0].stderr
    assert_same_training(tmp_path / "run", reference[True], 1e-4)


@pytest.mark.deepspeed
def test_a_recipe_runs_to_its_score_table_under_the_shipped_accelerate_config(
    graph_folder, tiny_model, reference, tmp_path
):
    launcher = accelerate_launch("--config_file", ROOT / "accelerate_config.yaml", "--num_processes", 2)
    overrides = SETTINGS | {"graph": graph_folder, "model": tiny_model, "output": tmp_path, "per_type": 1}
    overrides |= {"precision": "bf16", "micro_batch_size": 5, "types": ",".join(TYPES)}
    result = run_python(*launcher, ROOT / "recipes/lact_fb15k.py", *as_options(overrides))
    assert "inferring from train+valid" in result.stdout
    losses = [
        [row["loss"] for row in read_jsonl(run / "model/log.jsonl")[:12]]
        for run in (tmp_path, reference[False])
    ]
    assert losses[0] == pytest.approx(losses[1], rel=0.02)
