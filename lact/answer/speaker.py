"""A model with the back end that runs it, each loaded on first use."""

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec

from lact.answer.backend import Backend
from lact.answer.model import Model
from lact.answer.settings import AnswerSettings
from lact.corpus.tokens import Codec
from lact.errors import LactError


@dataclass
class Speaker:
    model: Model
    settings: AnswerSettings

    @cached_property
    def codec(self) -> Codec:
        return Codec(self.model.name)

    @cached_property
    def backend_name(self) -> str:
        name, server = self.settings.backend, self.settings.server
        if name != "auto":
            if (name == "server") != bool(server):
                raise LactError("--backend server and --server URL go together.")
            return name
        if server:
            return "server"
        import torch

        return "vllm" if torch.cuda.is_available() and find_spec("vllm") else "transformers"

    @cached_property
    def backend(self) -> Backend:
        if self.backend_name == "server":
            from lact.answer.server_backend import ServerBackend

            return ServerBackend(self.model, self.codec, self.settings)
        if self.backend_name == "vllm":
            from lact.answer.vllm_backend import VllmBackend

            return VllmBackend(self.model, self.codec, self.settings)
        from lact.answer.transformers_backend import TransformersBackend

        return TransformersBackend(self.model, self.codec, self.settings)
