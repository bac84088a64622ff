"""Fine-tuning beside TRL's `SFTTrainer`: one model, precision, adapter and order of examples."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import lact
from benchmarks.formats import PROMPTS
from benchmarks.speed.bench import Bench, Figures, print_table, timed
from benchmarks.speed.rates import GRAPH

SETTINGS: dict[str, Any] = PROMPTS | {"examples": 24, "batch_size": 8, "logging_steps": 1, "seed": 7}
# A padded batch of eight prompts of triples needs over 20 GB.
_BATCH_SIZES = {"grouped": (1, 2, 4, 8), "triples": (1, 2)}


def report(bench: Bench) -> None:
    found = {"lact": bench.measure("tuning lact", ours, corpus_of(bench, "grouped"))}
    for format_, sizes in _BATCH_SIZES.items():
        corpus = corpus_of(bench, format_)
        first_steps = {
            size: bench.measure(f"tuning TRL {format_} {size} first step", stock, corpus, size, 1)
            for size in sizes
        }
        best = min(sizes, key=lambda size: first_steps[size]["seconds"])
        found[f"TRL, {format_}, passes of {best}"] = bench.measure(
            f"tuning TRL {format_} {best}", stock, corpus, best, None
        )
    peak = bench.measure("matrix products", matrix_rate)["rate"]
    rows = []
    for name, each in found.items():
        rates = SETTINGS["examples"] / each["seconds"], each["tokens"] / each["seconds"]
        rows.append(
            [name, *rates, each["seconds"] / found["lact"]["seconds"], f"{each['loss']:.5f}", each["memory"]]
        )
    print_table(["Fine-tuning", "Examples a second", "Tokens a second", "Times our time", "Loss", "GB"], rows)
    useful = found["lact"]["operations"] / found["lact"]["seconds"]
    print(f"Our step does {useful / 1e9:.0f} useful GFLOP/s, {useful / peak:.0%} of {peak / 1e9:.0f}.\n")


def corpus_of(bench: Bench, format_: str) -> Path:
    bench.measure(
        f"tuning corpus {format_}", write_corpus, folder := bench.folder / f"corpus-{format_}", format_
    )
    return folder


def write_corpus(folder: str, format_: str) -> Figures:
    lact.build_corpus(
        GRAPH, folder, fact_format=format_, examples=SETTINGS["examples"], seed=SETTINGS["seed"], **PROMPTS
    )
    return {}


def prepared(folder: str) -> tuple[Any, ...]:
    """The settings, the codec, the corpus, and its prompts and completions as tokens, in curriculum order."""
    from lact.corpus.dataset import read_dataset
    from lact.corpus.tokens import Codec
    from lact.train.curriculum import training_order
    from lact.train.settings import TrainSettings

    settings, corpus = TrainSettings(**SETTINGS), read_dataset(Path(folder))
    codec, order = Codec(settings.model), training_order(corpus.data["difficulty"].to_numpy(), settings)
    rows = [corpus[number] for number in order.ravel().tolist()]
    pairs = [(codec.encode_prompt(row["prompt"]), codec.encode_completion(row["completion"])) for row in rows]
    return settings, codec, corpus, pairs


def _figures(trainer: Any, pairs: list[Any], seconds: float) -> Figures:
    tokens = sum(len(prompt) + len(completion) for prompt, completion in pairs)
    return {"seconds": seconds, "tokens": tokens, "loss": trainer.state.log_history[-1]["train_loss"]}


def _clock() -> list[float]:
    """The start of the first step and the end of each, in whichever trainer runs next."""
    from torch.optim.optimizer import register_optimizer_step_post_hook
    from transformers import DefaultFlowCallback

    moments: list[float] = []
    DefaultFlowCallback.on_epoch_begin = lambda *_, **__: moments.append(time.perf_counter())
    register_optimizer_step_post_hook(lambda *_: moments.append(time.perf_counter()))
    return moments


def ours(folder: str) -> Figures:
    from lact.train.tune import Tuning

    (settings, codec, corpus, pairs), moments = prepared(folder), _clock()
    with TemporaryDirectory() as scratch:
        trainer = Tuning(settings, Path(scratch)).train(corpus, codec)
    return _figures(trainer, pairs, moments[-1] - moments[0]) | {
        "operations": _operations(trainer.model, pairs)
    }


def _operations(model: Any, pairs: list[Any]) -> int:
    """The multiplications and additions that LoRA's gradient needs, by the model's shape."""
    config, head = model.config, model.get_output_embeddings().weight.numel()
    matrices = [each for name, each in model.named_parameters() if each.dim() == 2 and ".layers." in name]
    per_token = sum(each.numel() * (6 if each.requires_grad else 4) for each in matrices)
    attention = 6 * config.hidden_size * config.num_hidden_layers
    lengths = [(len(prompt) + len(completion), len(completion)) for prompt, completion in pairs]
    return sum(length * per_token + length**2 * attention + scored * 4 * head for length, scored in lengths)


def stock(folder: str, per_pass: int, steps: int | None) -> Figures:
    (settings, _, _, pairs), moments = prepared(folder), _clock()
    return _figures(train_stock(settings, pairs, per_pass, steps), pairs, moments[-1] - moments[0])


def train_stock(settings: Any, pairs: list[Any], per_pass: int, steps: int | None = None) -> Any:
    import torch
    from datasets import Dataset
    from transformers import AutoModelForCausalLM
    from trl import SFTConfig, SFTTrainer

    from lact.store.precision import uses_bf16
    from lact.train.tune import RECOMPUTE, adapter_config

    rows = [{"input_ids": a + b, "completion_mask": [0] * len(a) + [1] * len(b)} for a, b in pairs]
    bf16 = uses_bf16("auto")
    with TemporaryDirectory() as scratch:
        arguments = SFTConfig(
            scratch,
            use_cpu=not torch.cuda.is_available(),
            bf16=bf16,
            seed=settings.seed,
            num_train_epochs=1,
            max_steps=steps or -1,
            learning_rate=settings.peak_rate,
            warmup_steps=settings.warmup,
            per_device_train_batch_size=per_pass,
            gradient_accumulation_steps=settings.batch_size // per_pass,
            train_sampling_strategy="sequential",
            completion_only_loss=True,
            max_length=None,
            save_strategy="no",
            **{RECOMPUTE: bool(settings.gradient_checkpointing)},
        )
        model = AutoModelForCausalLM.from_pretrained(
            settings.model, dtype=torch.bfloat16 if bf16 else torch.float32
        )
        trainer = SFTTrainer(
            model, arguments, train_dataset=Dataset.from_list(rows), peft_config=adapter_config(settings)
        )
        trainer.train()
    return trainer


def matrix_rate() -> Figures:
    """Operations a second in the best of some large products."""
    import torch

    from lact.store.precision import uses_bf16

    device, size = ("cuda", 8192) if torch.cuda.is_available() else ("cpu", 2048)
    square = torch.randn(
        size, size, device=device, dtype=torch.bfloat16 if uses_bf16("auto") else torch.float32
    )
    return {"rate": 2 * size**3 / min(timed(lambda: (square @ square)[0, 0].item()) for _ in range(20))}
