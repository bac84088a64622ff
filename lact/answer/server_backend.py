"""Generation by a vLLM or other OpenAI-compatible server."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import httpx

from lact.answer.backend import Choice, Generation, Request
from lact.answer.model import Model
from lact.answer.settings import AnswerSettings
from lact.corpus.tokens import Codec
from lact.errors import BackendError

log = logging.getLogger(__name__)


_BUSY = (429, 502, 503, 504)
_RETRY_SECONDS = (1, 4, 15)


class ServerBackend:
    def __init__(self, model: Model, codec: Codec, settings: AnswerSettings) -> None:
        self._codec = codec
        self._concurrency = settings.batch_size
        self.chunk_size = 8 * settings.batch_size
        self._address = str(settings.server).rstrip("/").removesuffix("/v1") + "/v1"
        key = os.environ.get("LACT_API_KEY", "").strip()
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(settings.timeout, connect=10),
            limits=httpx.Limits(max_connections=settings.batch_size),
        )
        self._name = settings.served_model or self._served_name(model)

    def generate(self, requests: Sequence[Request], pattern: str | None) -> list[Generation]:
        return self._together(partial(self._complete, pattern=pattern), requests)

    def score(self, choices: Sequence[Choice]) -> list[list[float]]:
        return self._together(self._likelihoods, choices)

    def _together[Result](self, call: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
        pool = ThreadPoolExecutor(self._concurrency)
        try:
            return list(pool.map(call, items))
        finally:
            pool.shutdown(cancel_futures=True)

    def _served_name(self, model: Model) -> str:
        served = self._call("models", None, lambda reply: [dict(entry) for entry in reply["data"]])
        if model.adapter_rank:
            # vLLM gives the weights behind a name as its root.
            served = [entry for entry in served if model.base not in (entry.get("id"), entry.get("root"))]
        names = [str(entry.get("id")) for entry in served]
        if len(names) != 1:
            raise BackendError(
                f"Cannot tell which model at {self._address} is {model.name} (candidates: "
                f"{', '.join(names) or 'none but its untuned base'}). Name it with --served-model."
            )
        log.info("Answering with %s at %s.", names[0], self._address)
        return names[0]

    def _complete(self, request: Request, pattern: str | None) -> Generation:
        body: dict[str, Any] = {"model": self._name, "max_tokens": request.max_new_tokens, "temperature": 0}
        chats = self._codec.is_chat and not request.lead
        if chats:
            body["messages"] = [{"role": "user", "content": request.prompt}]
        else:
            body["prompt"] = (
                self._codec.encode_opening(request.prompt, request.lead) if request.lead else request.prompt
            )
        if pattern:
            body["structured_outputs"] = {"regex": pattern}

        def read(reply: Any) -> Generation:
            choice = reply["choices"][0]
            text = choice["message"]["content"] if chats else choice["text"]
            return Generation(str(text or ""), choice.get("finish_reason") != "length")

        return self._call("chat/completions" if chats else "completions", body, read)

    def _likelihoods(self, choice: Choice) -> list[float]:
        prompts = [choice.context + option for option in choice.options]
        body = {
            "model": self._name,
            "prompt": prompts,
            "max_tokens": 1,
            "temperature": 0,
            "echo": True,
            "logprobs": 0,
        }

        def read(reply: Any) -> list[float]:
            by_index = {each["index"]: each.get("logprobs") or {} for each in reply["choices"]}
            rows = [by_index[number].get("token_logprobs") or [] for number in range(len(prompts))]
            if any(len(row) < len(prompt) for row, prompt in zip(rows, prompts, strict=True)):
                raise BackendError(
                    f"{self._address} does not echo a prompt's log-probabilities, so it cannot score "
                    "candidates. Pass --candidates 0."
                )
            return [
                float(sum(row[len(choice.context) : len(prompt)]))
                for row, prompt in zip(rows, prompts, strict=True)
            ]

        return self._call("completions", body, read)

    def _call[Result](
        self, endpoint: str, body: dict[str, Any] | None, read: Callable[[Any], Result]
    ) -> Result:
        url = f"{self._address}/{endpoint}"
        try:
            for pause in (*_RETRY_SECONDS, None):
                response = self._client.request("POST" if body else "GET", url, json=body)
                if response.status_code not in _BUSY or pause is None:
                    break
                time.sleep(pause)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise BackendError(f"No reply from {url}: {error or type(error).__name__}") from None
        if not response.is_success:
            raise BackendError(f"{url} answered {response.status_code}: {response.text[:300]}")
        try:
            return read(response.json())
        except ValueError, LookupError, TypeError:
            raise BackendError(f"{url} did not answer as an OpenAI-compatible server does.") from None
