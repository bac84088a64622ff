"""Our trainer's memory and speed on a random model of LLaMA-2-7B's shape, at 4,096 tokens.

python -m benchmarks.gpu [--stock]               # LoRA on one GPU, by our trainer or TRL's
accelerate launch -m benchmarks.gpu --no-lora    # full fine-tuning with ZeRO-3
"""

import resource
import time
from pathlib import Path
from typing import Any

import cyclopts
import torch
from datasets import Dataset
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.speed.tuning import train_stock
from lact.corpus.settings import SMALL_MODEL
from lact.corpus.tokens import Codec
from lact.launch import is_first_process, led_by_first, world_size
from lact.store.atomic import replacing
from lact.store.precision import uses_bf16
from lact.train.budget import examples_per_pass, step_memory
from lact.train.hardware import leave_process_group
from lact.train.settings import TrainSettings
from lact.train.skeleton import paper_skeleton, skeleton_of
from lact.train.tune import Tuning

_WARM_UP = 1


@led_by_first
def _write_model(folder: Path, layers: int) -> None:
    if not folder.is_dir():
        config = paper_skeleton().config
        config.num_hidden_layers = layers
        with replacing(folder) as draft, torch.device("cuda" if torch.cuda.is_available() else "cpu"):
            AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(draft)
            AutoTokenizer.from_pretrained(SMALL_MODEL).save_pretrained(draft)


def main(
    *,
    folder: Path = Path("runs/gpu"),
    lora: bool = True,
    stock: bool = False,
    steps: int = 6,
    tokens: int = 4096,
    layers: int = 32,
) -> None:
    """`folder` keeps the model, 13 GB. Fewer `layers` and `tokens` let the command be tried on a CPU."""
    if stock and not lora:
        raise SystemExit("--stock compares LoRA only.")
    _write_model(model := folder / f"random-{layers}", layers)
    batch, scored = 2 * world_size(), tokens // 8
    settings = TrainSettings(
        model=str(model),
        lora=lora,
        max_tokens=tokens,
        batch_size=batch,
        shares="1/0/0",
        gradient_checkpointing=True,
    )
    # Each " a" is one token, with a number that the smaller vocabulary has too.
    row: dict[str, Any] = {
        "prompt": " a" * (tokens - scored),
        "completion": " a" * (scored - 1),
        "difficulty": 1,
    }
    codec, moments = Codec(settings.model), []
    register_optimizer_step_post_hook(lambda *_: moments.append(time.perf_counter()))
    tuning = Tuning(settings, folder / "checkpoints")
    if stock:
        pair = codec.encode_prompt(row["prompt"]), codec.encode_completion(row["completion"])
        train_stock(settings, [pair] * batch * steps, batch)
    else:
        tuning.train(Dataset.from_list([row] * batch * steps), codec, checkpoints=False)
    # DeepSpeed steps the optimiser once for each group of weights.
    ends = moments[len(moments) // steps - 1 :: len(moments) // steps]
    rate = (steps - _WARM_UP) * batch * tokens / (ends[-1] - ends[_WARM_UP - 1])
    on_gpu = torch.cuda.is_available()
    peak = (
        torch.cuda.max_memory_allocated()
        if on_gpu
        else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    )
    examples = examples_per_pass(settings, world_size(), packed=True)
    sizes = examples * tokens, examples * scored
    estimate = step_memory(
        skeleton_of(settings.model), settings, *sizes, shards=tuning.shards, bf16=uses_bf16("auto")
    )
    if is_first_process():
        device = torch.cuda.get_device_name() if on_gpu else "CPU"
        print(f"{world_size()} x {device}: {rate:,.0f} tokens a second")
        print(f"peak memory {peak / 1e9:.1f} GB each, estimated at {sum(estimate) / 1e9:.1f} GB")
    leave_process_group()


if __name__ == "__main__":
    cyclopts.run(main)
