"""Generation with vLLM in this process."""

from collections.abc import Sequence
from multiprocessing.util import Finalize
from tempfile import TemporaryDirectory
from typing import Any

import torch

from lact.answer.backend import Choice, Generation, Request
from lact.answer.model import Model
from lact.answer.settings import AnswerSettings
from lact.answer.transformers_backend import merged_weights
from lact.corpus.tokens import Codec
from lact.errors import LactError
from lact.launch import local_size, unlaunched
from lact.store.precision import uses_bf16

# The adapter ranks that vLLM has kernels for.
_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
_SPECULATION = {
    "method": "ngram",
    "prompt_lookup_min": 2,
    "prompt_lookup_max": 6,
    "num_speculative_tokens": 4,
    # A larger batch keeps the machine busy, and wrong guesses then cost more than right ones save.
    "num_speculative_tokens_per_batch_size": [(1, 8, 4), (9, 1 << 20, 0)],
}


class VllmBackend:
    def __init__(self, model: Model, codec: Codec, settings: AnswerSettings) -> None:
        try:
            from vllm import LLM
            from vllm.lora.request import LoRARequest
        except ImportError:
            raise LactError(
                "vLLM is not installed. Install lact's vllm extra, or use --backend transformers."
            ) from None
        if settings.tensor_parallel > 1 and local_size() > 1:
            raise LactError("Under a launcher each process has one GPU. Use --tensor-parallel without one.")
        on_gpu = torch.cuda.is_available()
        self.chunk_size = 1024 if on_gpu else 256
        self._codec = codec
        self._adapter, weights = None, model.base
        if model.adapter_rank and (not on_gpu if settings.merge_adapter is None else settings.merge_adapter):
            self._scratch = TemporaryDirectory(prefix="lact-merged-")
            weights = self._scratch.name
            merged_weights(model, settings).save_pretrained(weights)
        elif model.adapter_rank:
            self._adapter = LoRARequest("lact", 1, model.name)
        with unlaunched(own_gpu=on_gpu):
            self._engine = LLM(
                model=weights,
                tokenizer=model.base,
                dtype="bfloat16" if uses_bf16(settings.precision) else "float32",
                max_model_len=model.prompting.max_tokens,
                tensor_parallel_size=settings.tensor_parallel,
                enable_prefix_caching=True,
                enable_lora=self._adapter is not None,
                max_lora_rank=next(
                    (rank for rank in _RANKS if rank >= (model.adapter_rank or 0)), _RANKS[-1]
                ),
                generation_config="vllm",
                speculative_config=dict(_SPECULATION) if settings.speculate else None,
                enforce_eager=not on_gpu,
            )
        # At exit, multiprocessing may wait for the engine's process before vLLM has told it to stop.
        Finalize(self, self._engine.llm_engine.engine_core.shutdown, exitpriority=0)

    def generate(self, requests: Sequence[Request], pattern: str | None) -> list[Generation]:
        from vllm.sampling_params import StructuredOutputsParams

        codec = self._codec
        outputs = self._run(
            [codec.encode_opening(request.prompt, request.lead) for request in requests],
            [
                {
                    "max_tokens": request.max_new_tokens,
                    "stop_token_ids": codec.stop_tokens,
                    "structured_outputs": StructuredOutputsParams(regex=pattern) if pattern else None,
                }
                for request in requests
            ],
        )
        return [Generation.of_tokens(output.outputs[0].token_ids, codec) for output in outputs]

    def score(self, choices: Sequence[Choice]) -> list[list[float]]:
        rows = [context + option for context, options in choices for option in options]
        outputs = iter(self._run(rows, [{"max_tokens": 1, "prompt_logprobs": 0}] * len(rows)))

        def likelihood(option: list[int]) -> float:
            places = next(outputs).prompt_logprobs[-len(option) :]
            return sum(place[token].logprob for place, token in zip(places, option, strict=True))

        return [list(map(likelihood, choice.options)) for choice in choices]

    def _run(self, prompts: list[list[int]], options: list[dict[str, Any]]) -> Any:
        from vllm import SamplingParams

        return self._engine.generate(
            [{"prompt_token_ids": tokens} for tokens in prompts],
            [SamplingParams(temperature=0, detokenize=False, **own) for own in options],
            lora_request=self._adapter,
            use_tqdm=False,
        )
