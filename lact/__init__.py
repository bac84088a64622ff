"""Logical queries over incomplete knowledge graphs. The names in __init__.pyi load on first use."""

import os
import sys

import lazy_loader

# TRL and vLLM report their use over the network unless told otherwise.
if "HF_HUB_DISABLE_TELEMETRY" not in os.environ:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # A script that imported transformers first has read the variable already.
    if _hub := sys.modules.get("huggingface_hub.constants"):
        vars(_hub)["HF_HUB_DISABLE_TELEMETRY"] = True
os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
# For a Hub model without safetensors, transformers would ask a service to convert it.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
# Its newer releases would download compiled kernels, and run them.
os.environ.setdefault("USE_HUB_KERNELS", "NO")
# Standard output is for results.
os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
