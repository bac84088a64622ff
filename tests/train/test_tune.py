import math
import shutil

import pytest
import torch
import transformers
from datasets import load_from_disk
from transformers import AutoModelForCausalLM

import lact
from lact.train.packing import can_pack
from tests.support import ARCHITECTURES, TINY_TRAINING, read_jsonl


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_loss_is_that_of_each_completion_and_end_token_alone(name, graph, codec, tmp_path):
    sizes, packs = ARCHITECTURES[name]
    config = getattr(transformers, f"{name}Config")(
        vocab_size=len(codec.tokenizer), initializer_range=0.3, **sizes
    )
    model = AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(tmp_path / "base")
    codec.tokenizer.save_pretrained(tmp_path / "base")
    assert can_pack(model, 160) == packs

    settings = TINY_TRAINING | {"examples": 6, "batch_size": 6, "shares": "1/1/1", "lora": False}
    run = lact.fine_tune(graph, tmp_path / "run", model=str(tmp_path / "base"), **settings)

    totals = torch.zeros(4, 2)
    for row in load_from_disk(run / "corpus"):
        prompt, completion = codec.encode_prompt(row["prompt"]), codec.encode_completion(row["completion"])
        assert completion[-1] == codec.tokenizer.eos_token_id
        labels = torch.tensor([[-100] * len(prompt) + completion])
        loss = model(torch.tensor([prompt + completion]), labels=labels).loss.item()
        totals[[0, row["difficulty"]]] += torch.tensor([loss, 1]) * len(completion)
    logged = read_jsonl(run / "model/log.jsonl")[0]
    expected = (totals[:, 0] / totals[:, 1]).tolist()
    assert [logged[f"loss{end}"] for end in ("", "_easy", "_medium", "_hard")] == pytest.approx(
        expected, rel=1e-4
    )
    assert logged["perplexity_hard"] == pytest.approx(math.exp(expected[3]), rel=1e-3)
    assert len(lact.ask(run, 'r0("e0")')["answers"]) >= 1


def test_a_chat_model_learns_to_end_its_turn(graph, tiny_model, test_queries, tmp_path):
    base = shutil.copytree(tiny_model, tmp_path / "base")
    # The turn ends with the token that otherwise opens a text, so the two end tokens differ.
    turns = "{% for turn in messages %}{{ turn.role }}: {{ turn.content }}<s>\n{% endfor %}"
    (base / "chat_template.jinja").write_text(turns + "{% if add_generation_prompt %}assistant: {% endif %}")
    settings = TINY_TRAINING | {"examples": 1200, "max_tokens": 200, "lora": False, "decompose": False}
    run = lact.fine_tune(graph, tmp_path / "run", model=str(base), max_answers=1, **settings)
    assert AutoModelForCausalLM.from_pretrained(run / "model").generation_config.eos_token_id == [0, 1]
    counts = lact.evaluate(run, queries=test_queries)["counts"]
    assert counts["unparsed"] == counts["cut_off"] == counts["over_long"] == 0


def test_the_loss_falls_through_three_logged_stages(tuned_run):
    steps = [row for row in read_jsonl(tuned_run / "model/log.jsonl") if "loss" in row]
    assert {row["stage"]: row["step"] for row in steps} == {1: 100, 2: 200, 3: 300}
    assert steps[-1]["loss"] < steps[0]["loss"] / 3


def test_the_results_load_in_transformers_and_differ_from_their_base(tiny_model, tuned_run, adapter_run):
    models = [
        AutoModelForCausalLM.from_pretrained(each)
        for each in (tiny_model, tuned_run / "model", adapter_run / "model")
    ]
    base, tuned, adapted = (model(torch.arange(20)[None]).logits for model in models)
    assert not torch.allclose(base, tuned, atol=0.1)
    assert not torch.allclose(tuned, adapted, atol=0.01)


def test_a_model_is_reused_for_its_settings_and_replaced_only_on_request(graph_folder, tiny_model, tmp_path):
    def train(graph=graph_folder, **changes):
        lact.fine_tune(graph, tmp_path, model=tiny_model, **TINY_TRAINING | changes)
        return [(tmp_path / stage / "stage.json").stat().st_mtime_ns for stage in ("corpus", "model")]

    corpus, model = train()
    assert train(tmp_path, logging_steps=3) == [corpus, model]
    with pytest.raises(lact.LactError, match=r"other settings \(order\).*--overwrite"):
        train(order="shuffled")
    with pytest.raises(lact.LactError, match=r"other settings \(graph\)"):
        train("geo")
    same_corpus, new_model = train(order="shuffled", overwrite=True)
    assert same_corpus == corpus and new_model != model
    assert train(hidden_share=0.3, overwrite=True)[0] != corpus


def test_a_run_works_after_being_moved_away_from_its_graph(tuned_run, tmp_path):
    moved = shutil.copytree(tuned_run, tmp_path / "moved")
    assert lact.ask(moved, 'r1(r0("e0"))') == lact.ask(tuned_run, 'r1(r0("e0"))')


def test_held_out_queries_cannot_be_trained_on(graph, tiny_model, test_queries, tmp_path):
    with pytest.raises(lact.LactError, match="may not be trained on test queries"):
        lact.fine_tune(graph, tmp_path, model=tiny_model, queries=test_queries)


def test_a_diverged_model_is_not_saved(graph, tiny_model, tmp_path):
    with pytest.raises(lact.LactError, match="diverged"):
        lact.fine_tune(
            graph, tmp_path, model=tiny_model, **TINY_TRAINING | {"learning_rate": 1e30, "lora": False}
        )
    assert not (tmp_path / "model").exists()


def test_a_tracker_gets_the_losses_by_stage_and_difficulty(graph, tiny_model, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    lact.fine_tune(graph, tmp_path, model=tiny_model, report_to="tensorboard", **TINY_TRAINING)
    (events,) = tmp_path.rglob("events.out.*")
    assert {"train/stage", "train/perplexity_hard"} <= set(
        EventAccumulator(str(events)).Reload().Tags()["scalars"]
    )


@pytest.mark.parametrize("max_tokens", [160, 400])
def test_lora_learns_what_the_stock_trainer_does(graph, tiny_model, codec, tmp_path, max_tokens):
    from peft import LoraConfig, get_peft_model_state_dict
    from safetensors.torch import load_file
    from trl import SFTConfig, SFTTrainer

    from lact.train.curriculum import training_order
    from lact.train.settings import TrainSettings

    options = TINY_TRAINING | {"examples": 48, "max_tokens": max_tokens, "logging_steps": 1}
    run, settings = (
        lact.fine_tune(graph, tmp_path / "run", model=tiny_model, **options),
        TrainSettings(**options),
    )
    corpus = load_from_disk(run / "corpus")

    def tokenized(row):
        prompt, completion = codec.encode_prompt(row["prompt"]), codec.encode_completion(row["completion"])
        return {
            "input_ids": prompt + completion,
            "completion_mask": [0] * len(prompt) + [1] * len(completion),
        }

    ordered = corpus.select(training_order(corpus.data["difficulty"].to_numpy(), settings).ravel())
    stock = SFTTrainer(
        AutoModelForCausalLM.from_pretrained(tiny_model),
        SFTConfig(
            tmp_path / "stock",
            use_cpu=True,
            bf16=False,
            seed=0,
            num_train_epochs=1,
            learning_rate=settings.peak_rate,
            warmup_steps=settings.warmup,
            train_sampling_strategy="sequential",
            completion_only_loss=True,
            logging_steps=1,
            save_strategy="no",
        ),
        train_dataset=ordered.map(tokenized, remove_columns=corpus.column_names, keep_in_memory=True),
        peft_config=LoraConfig(task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules="all-linear"),
    )
    stock.train()
    for key in ("loss", "grad_norm"):
        logs = read_jsonl(run / "model/log.jsonl"), stock.state.log_history
        ours, theirs = ([row[key] for row in log[:6]] for log in logs)
        assert ours == pytest.approx(theirs, rel=1e-3)
    weights = load_file(run / "model/adapter_model.safetensors")
    torch.testing.assert_close(weights, get_peft_model_state_dict(stock.model), atol=1e-3, rtol=0)


def test_a_recurrent_model_that_lists_no_layer_types_is_not_packed():
    config = transformers.RecurrentGemmaConfig(hidden_size=32, num_hidden_layers=3, num_attention_heads=2)
    with torch.device("meta"):
        assert not can_pack(transformers.AutoModelForCausalLM.from_config(config), 16)
