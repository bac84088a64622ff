"""One resumable fine-tuning run, on one process or many."""

import gc
import logging
import os
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from datasets import Dataset
from peft import LoraConfig
from pyarrow.compute import binary_length
from transformers import AutoModelForCausalLM
from transformers.integrations import get_available_reporting_integrations
from transformers.integrations.deepspeed import unset_hf_deepspeed_config
from transformers.trainer_utils import SaveStrategy
from trl import SFTConfig

from lact.corpus.tokens import Codec, load_pretrained
from lact.errors import LactError
from lact.launch import world_size
from lact.store.lines import write_rows
from lact.store.memory import recycling
from lact.store.precision import uses_bf16
from lact.train.budget import examples_per_pass, recomputes
from lact.train.checkpoints import last_checkpoint, loading_data_only, saving
from lact.train.curriculum import even_passes, training_order
from lact.train.hardware import launcher_shards, zero3_config
from lact.train.lora import fuse_adapters
from lact.train.packing import PACKED_ATTENTION, Packer, can_pack
from lact.train.settings import TrainSettings
from lact.train.skeleton import skeleton_of
from lact.train.trainer import CurriculumTrainer

log = logging.getLogger(__name__)

# transformers 5.23 renamed it.
RECOMPUTE = (
    "activation_checkpointing" if hasattr(SFTConfig, "activation_checkpointing") else "gradient_checkpointing"
)
_USERS_TENSORBOARD = os.environ.get("TENSORBOARD_LOGGING_DIR")


class Tuning:
    """Making one checks the settings against the model and joins the launch's other processes."""

    def __init__(self, settings: TrainSettings, checkpoints: Path) -> None:
        self._settings = settings
        skeleton = skeleton_of(settings.model)
        self._packed = can_pack(skeleton, settings.max_tokens)
        micro_batch_size = _micro_batch_size(settings, self._packed)
        sharding = zero3_config(settings)
        on_gpu = torch.cuda.is_available()
        if sharding and not on_gpu:
            import deepspeed

            # On a GPU, accelerate does this.
            deepspeed.init_distributed("gloo", auto_mpi_discovery=False)
        # TensorBoard would write among the checkpoints, which are deleted at the end.
        os.environ["TENSORBOARD_LOGGING_DIR"] = _USERS_TENSORBOARD or str(checkpoints.parent / "tensorboard")
        trackers = [name for name in settings.report_to if name != "none"]
        _check_trackers(trackers)
        try:
            self._arguments = SFTConfig(
                output_dir=str(checkpoints),
                use_cpu=not on_gpu,
                bf16=uses_bf16(settings.precision),
                deepspeed=deepcopy(sharding),
                run_name=checkpoints.resolve().parent.name,
                seed=settings.seed,
                num_train_epochs=1,
                learning_rate=settings.peak_rate,
                warmup_steps=settings.warmup,
                per_device_train_batch_size=micro_batch_size,
                gradient_accumulation_steps=settings.batch_size // (world_size() * micro_batch_size),
                train_sampling_strategy="sequential",
                dataset_kwargs={"skip_prepare_dataset": True},
                remove_unused_columns=False,
                max_length=None,
                dataloader_pin_memory=on_gpu,
                disable_tqdm=True,
                logging_steps=settings.logging_steps,
                logging_nan_inf_filter=False,
                report_to=trackers,
                **{RECOMPUTE: recomputes(settings, skeleton)},
            )
        except ValueError as error:
            raise LactError(f"These training settings cannot be used: {error}") from None
        if self._arguments.n_gpu > 1:
            log.warning("Training on one GPU. To use them all, start with `accelerate launch`.")
            self._arguments._n_gpu = 1

    @property
    def shards(self) -> int:
        """Into how many parts DeepSpeed cuts a checkpoint; 0 without it."""
        return world_size() if self._arguments.deepspeed_plugin else 0

    def train(self, corpus: Dataset, codec: Codec, *, checkpoints: bool = True) -> CurriculumTrainer:
        """Train from the last whole checkpoint, if there is one, to the end."""
        settings, arguments = self._settings, self._arguments
        order = training_order(corpus.data["difficulty"].to_numpy(), settings)
        steps = order.size // settings.batch_size
        lengths = np.sum(
            [binary_length(corpus.data[part]).to_numpy() for part in ("prompt", "completion")], 0
        )
        rows = even_passes(
            order.reshape(steps, -1), lengths, settings.batch_size // arguments.per_device_train_batch_size
        )
        arguments.save_steps = settings.checkpoint_steps or min(max(steps // 20, 10), 500)
        arguments.save_strategy = SaveStrategy.STEPS if checkpoints else SaveStrategy.NO
        # Trained weights need fp32, where a small update is not rounded away. DeepSpeed keeps such a copy.
        half = arguments.bf16 and (settings.lora or self.shards)
        model = load_pretrained(
            AutoModelForCausalLM,
            settings.model,
            dtype=torch.bfloat16 if half else torch.float32,
            attn_implementation=PACKED_ATTENTION if self._packed else None,
        )
        model.generation_config.eos_token_id = codec.stop_tokens
        trainer = CurriculumTrainer(
            model=model,
            args=arguments,
            train_dataset=corpus.select(rows.ravel(), keep_in_memory=True),
            data_collator=Packer(codec),
            processing_class=deepcopy(codec.tokenizer),
            peft_config=adapter_config(settings) if settings.lora else None,
            steps_per_stage=steps // len(order),
        )
        checkpoint = last_checkpoint(Path(arguments.output_dir))
        log.info("Training for %d steps on %d examples.", steps, order.size)
        if checkpoint:
            log.info("Continuing from %s.", checkpoint)
        if not (self.shards or launcher_shards()):
            fuse_adapters(trainer.model)
        with recycling(), loading_data_only(deepspeed=bool(self.shards)):
            trainer.train(resume_from_checkpoint=checkpoint)
        return trainer

    def release(self) -> None:
        """Let this process load a model by itself: the trainer's leaves the GPU, and nothing is sharded."""
        unset_hf_deepspeed_config()
        gc.collect()


def adapter_config(settings: TrainSettings) -> LoraConfig:
    rank = settings.lora_rank
    return LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=2 * rank, target_modules="all-linear")


def save_result(trainer: CurriculumTrainer, folder: Path) -> None:
    """Every process calls this, since ZeRO-3 gathers the weights, and the first one writes."""
    with saving(folder):
        trainer.save_model(str(folder))
    if trainer.is_world_process_zero():
        # A pickle, which nothing needs.
        (folder / "training_args.bin").unlink()
        write_rows(folder / "log.jsonl", trainer.state.log_history)


def _check_trackers(names: list[str]) -> None:
    installed = get_available_reporting_integrations()
    if missing := [name for name in names if name not in installed]:
        raise LactError(
            f"The tracker {missing[0]} is not installed. Installed: {', '.join(installed) or 'none'}."
        )


def _micro_batch_size(settings: TrainSettings, packed: bool) -> int:
    per_process, rest = divmod(settings.batch_size, world_size())
    if rest or per_process % (settings.micro_batch_size or 1):
        raise LactError(
            f"The batch size {settings.batch_size} must be a multiple of the number of processes "
            f"({world_size()}) times the micro-batch size ({settings.micro_batch_size or 1})."
        )
    return examples_per_pass(settings, world_size(), packed=packed)
