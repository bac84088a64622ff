"""Writing and finding checkpoints, and reading one that may have come from someone else."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name

import torch
from safetensors import SafetensorError

from lact.errors import LactError

WHOLE = "whole"
_FORCE = "TORCH_FORCE_WEIGHTS_ONLY_LOAD"
# The plain records among DeepSpeed's tensors.
_DEEPSPEED_RECORDS = (
    "deepspeed.runtime.fp16.loss_scaler:LossScaler",
    "deepspeed.runtime.fp16.loss_scaler:DynamicLossScaler",
    "deepspeed.runtime.zero.config:ZeroStageEnum",
    "deepspeed.utils.tensor_fragment:fragment_address",
)


def last_checkpoint(folder: Path) -> str | None:
    """The newest checkpoint that every process finished writing."""
    steps = [int(marker.parent.name.rpartition("-")[2]) for marker in folder.glob(f"checkpoint-*/{WHOLE}")]
    return str(folder / f"checkpoint-{max(steps)}") if steps else None


@contextmanager
def saving(folder: str | Path) -> Iterator[None]:
    """torch and safetensors report a full disk in errors of their own."""
    try:
        yield
    except (RuntimeError, SafetensorError) as error:
        reason = str(error).partition("\n")[0]
        raise LactError(
            f"Saving in {folder} failed. Is the disk full? The same command continues. ({reason})"
        ) from None


@contextmanager
def loading_data_only(*, deepspeed: bool) -> Iterator[None]:
    """DeepSpeed tells torch to run whatever a checkpoint's pickle asks for. This overrules it."""
    before = os.environ.get(_FORCE, "0")
    os.environ[_FORCE] = "1"
    try:
        with torch.serialization.safe_globals(
            list(map(resolve_name, _DEEPSPEED_RECORDS)) if deepspeed else []
        ):
            yield
    except pickle.UnpicklingError as error:
        asked = next((line.strip() for line in str(error).splitlines() if "WeightsUnpickler" in line), "")
        raise LactError(f"The checkpoint holds more than data, so it is not loaded. {asked[:200]}") from None
    finally:
        os.environ[_FORCE] = before
