"""TRL's trainer, with logits only where there is a loss, and losses by stage and difficulty."""

import logging
import math
import time
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, TrainerCallback
from trl import SFTTrainer

from lact.errors import LactError
from lact.query.decompose import DIFFICULTIES
from lact.store.atomic import remove
from lact.train.checkpoints import WHOLE, saving
from lact.train.hardware import wait_for_everyone
from lact.train.packing import IGNORED, PACKED_ATTENTION, selects_logits

log = logging.getLogger(__name__)


class CurriculumTrainer(SFTTrainer):
    def __init__(self, *, model: Any, steps_per_stage: int, **arguments: Any) -> None:
        self._selects_logits = selects_logits(model)
        self._packed = model.config._attn_implementation == PACKED_ATTENTION
        super().__init__(model=model, **arguments)
        if arguments.get("peft_config"):
            # PEFT would ask the Hub at each checkpoint whether the vocabulary has grown, which it never does.
            self.model.save_pretrained = partial(self.model.save_pretrained, save_embedding_layers=False)
        # `compute_loss` divides by the completion tokens of the whole step.
        self.model_accepts_loss_kwargs = self.loss_is_scaled_for_ga = True
        self._steps_per_stage = steps_per_stage
        self._loss_and_tokens = torch.zeros(2, len(DIFFICULTIES), device=self.args.device)
        self.remove_callback(PrinterCallback)
        self.add_callback(_Progress())
        self.add_callback(_Milestones(steps_per_stage))

    def compute_loss(
        self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> torch.Tensor:
        """Eq. 5, as the mean over the completion tokens of one optimiser step."""
        labels = inputs["labels"][0, 1:]
        scored = (labels != IGNORED).nonzero().squeeze(1)
        options = {name: inputs[name] for name in ("position_ids", "example_lengths") if self._packed}
        if self._selects_logits:
            options["logits_to_keep"] = scored
        if self.aux_loss_enabled:
            options["output_router_logits"] = True
        outputs = model(input_ids=inputs["input_ids"], use_cache=False, **options)
        logits = outputs.logits[0] if self._selects_logits else outputs.logits[0, scored]
        losses = torch.nn.functional.cross_entropy(logits.float(), labels[scored], reduction="none")

        levels = inputs["difficulty"][0, scored] - 1
        self._loss_and_tokens.index_add_(1, levels, torch.stack([losses.detach(), torch.ones_like(losses)]))
        # Gradients are averaged over processes, but the token count is already that of all of them.
        loss = losses.sum() / num_items_in_batch * self.args.world_size
        if self.aux_loss_enabled:
            loss = loss + self.router_aux_loss_coef * outputs.aux_loss / self.args.gradient_accumulation_steps
        return loss

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            losses, tokens = self.accelerator.reduce(self._loss_and_tokens, "sum").tolist()
            self._loss_and_tokens.zero_()
            if not math.isfinite(sum(losses)):
                raise LactError(f"The loss diverged by step {self.state.global_step}. Lower --learning-rate.")
            logs["stage"] = (self.state.global_step - 1) // self._steps_per_stage + 1
            logs["perplexity"] = _perplexity(sum(losses) / sum(tokens))
            for name, loss, count in zip(DIFFICULTIES.values(), losses, tokens, strict=True):
                if count:
                    logs[f"loss_{name}"] = loss / count
                    logs[f"perplexity_{name}"] = _perplexity(loss / count)
                    logs[f"tokens_{name}"] = count
        super().log(logs, start_time)

    def _save_checkpoint(self, *arguments: Any, **options: Any) -> None:
        with saving(self.args.output_dir):
            super()._save_checkpoint(*arguments, **options)

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """TRL's card would describe a chat model. The run gets one of ours."""


def _perplexity(loss: float) -> float:
    return math.exp(min(loss, 700))


class _Progress(TrainerCallback):
    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._began, self._first_step = time.monotonic(), state.global_step

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if state.is_world_process_zero and "loss" in logs:
            step, steps = state.global_step, state.max_steps
            left = (time.monotonic() - self._began) / (step - self._first_step) * (steps - step)
            log.info(
                f"step {step}/{steps}  stage {logs['stage']}  loss {logs['loss']:.3f}  "
                f"perplexity {logs['perplexity']:.2f}  {timedelta(seconds=round(left))} left"
            )


class _Milestones(TrainerCallback):
    def __init__(self, steps_per_stage: int) -> None:
        self._steps_per_stage = steps_per_stage

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        """Log at stage ends and checkpoints, so that no entry spans two stages or is lost on resuming."""
        if state.global_step % self._steps_per_stage == 0 or control.should_save:
            control.should_log = True

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        wait_for_everyone()
        if state.is_world_process_zero:
            newest = Path(args.output_dir, f"checkpoint-{state.global_step}")
            (newest / WHOLE).touch()
            for older in set(newest.parent.glob("checkpoint-*")) - {newest}:
                remove(older)
