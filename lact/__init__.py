"""Logical queries over incomplete knowledge graphs. The names in __init__.pyi load on first use."""

import os
import sys

import lazy_loader

_LONGEST_WAIT = 2_000_000


def _set_hub_option(name: str, value: int) -> None:
    os.environ[name] = str(value)
    # A script that imported transformers first has read the variable already.
    if hub := sys.modules.get("huggingface_hub.constants"):
        vars(hub)[name] = value


# The Hub's client fails to connect if its timeout overflows 32 bits of milliseconds.
for _name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
    if (_seconds := os.environ.get(_name, "")).isdecimal() and int(_seconds) > _LONGEST_WAIT:
        _set_hub_option(_name, _LONGEST_WAIT)
# TRL and vLLM report their use over the network unless told otherwise.
if "HF_HUB_DISABLE_TELEMETRY" not in os.environ:
    _set_hub_option("HF_HUB_DISABLE_TELEMETRY", 1)
os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
# For a Hub model without safetensors, transformers would ask a service to convert it.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
# Its newer releases would download compiled kernels, and run them.
os.environ.setdefault("USE_HUB_KERNELS", "NO")
# Standard output is for results.
os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
