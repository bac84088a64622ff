"""Logical queries over incomplete knowledge graphs. The API loads on first use."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lact.errors import LactError
    from lact.graph.load import load_graph
    from lact.pipeline.answering import Oracle, answer_queries
    from lact.pipeline.asking import ask
    from lact.pipeline.corpus import build_corpus
    from lact.pipeline.estimating import Estimator, evaluate_numeric, predict_numeric
    from lact.pipeline.exporting import export_links
    from lact.pipeline.filling import fill_numeric
    from lact.pipeline.fitting import fit_links
    from lact.pipeline.importing import import_graph, update_graph
    from lact.pipeline.info import describe
    from lact.pipeline.numeric_training import plan_numeric, train_numeric
    from lact.pipeline.planning import plan_training
    from lact.pipeline.queries import sample_queries
    from lact.pipeline.reporting import write_report
    from lact.pipeline.scoring import evaluate
    from lact.pipeline.training import fine_tune
    from lact.server.launch import serve
    from lact.studies.conduct import run_study

# TRL and vLLM report their use over the network unless told otherwise.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
# Standard output is for results.
os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")

__all__ = [
    "Estimator",
    "LactError",
    "Oracle",
    "answer_queries",
    "ask",
    "build_corpus",
    "describe",
    "evaluate",
    "evaluate_numeric",
    "export_links",
    "fill_numeric",
    "fine_tune",
    "fit_links",
    "import_graph",
    "load_graph",
    "plan_numeric",
    "plan_training",
    "predict_numeric",
    "run_study",
    "sample_queries",
    "serve",
    "train_numeric",
    "update_graph",
    "write_report",
]

_MODULES = {
    "Estimator": "pipeline.estimating",
    "LactError": "errors",
    "Oracle": "pipeline.answering",
    "answer_queries": "pipeline.answering",
    "ask": "pipeline.asking",
    "build_corpus": "pipeline.corpus",
    "describe": "pipeline.info",
    "evaluate": "pipeline.scoring",
    "evaluate_numeric": "pipeline.estimating",
    "export_links": "pipeline.exporting",
    "fill_numeric": "pipeline.filling",
    "fine_tune": "pipeline.training",
    "fit_links": "pipeline.fitting",
    "import_graph": "pipeline.importing",
    "load_graph": "graph.load",
    "plan_numeric": "pipeline.numeric_training",
    "plan_training": "pipeline.planning",
    "predict_numeric": "pipeline.estimating",
    "run_study": "studies.conduct",
    "sample_queries": "pipeline.queries",
    "serve": "server.launch",
    "train_numeric": "pipeline.numeric_training",
    "update_graph": "pipeline.importing",
    "write_report": "pipeline.reporting",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'lact' has no attribute {name!r}")
    return getattr(import_module(f"lact.{_MODULES[name]}"), name)
