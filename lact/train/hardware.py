"""What this machine and this launch offer."""

import os
from importlib.util import find_spec
from typing import Any

import torch

from lact.errors import LactError
from lact.launch import world_size
from lact.train.settings import TrainSettings

ZERO3: dict[str, Any] = {
    "zero_optimization": {
        "stage": 3,
        "stage3_gather_16bit_weights_on_model_save": True,
        "reduce_bucket_size": "auto",
        "stage3_prefetch_bucket_size": "auto",
        "stage3_param_persistence_threshold": "auto",
    },
    "bf16": {"enabled": "auto"},
    "gradient_clipping": "auto",
    "gradient_accumulation_steps": "auto",
    "train_batch_size": "auto",
    "train_micro_batch_size_per_gpu": "auto",
}


def wait_for_everyone() -> None:
    if torch.distributed.is_initialized():
        torch.distributed.barrier()


def leave_process_group() -> None:
    """Without this a process may abort as it exits."""
    if torch.distributed.is_initialized():
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()


def launcher_shards() -> bool:
    return any(os.environ.get(f"ACCELERATE_USE_{kind}") == "true" for kind in ("DEEPSPEED", "FSDP"))


def zero3_config(settings: TrainSettings) -> dict[str, Any] | None:
    """Our ZeRO-3 configuration if it is wanted, and the launcher has not set up sharding of its own."""
    wanted = torch.cuda.is_available() if settings.zero3 is None else settings.zero3
    if launcher_shards() or not wanted or world_size() == 1:
        return None
    if find_spec("deepspeed") is None:
        raise LactError("ZeRO-3 needs DeepSpeed. Install lact's deepspeed extra, or pass --no-zero3.")
    return ZERO3
