"""Where a model's parts are, and how it was trained to be asked."""

import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from lact.corpus.settings import PromptSettings
from lact.corpus.templates import Templates
from lact.errors import LactError
from lact.graph.graph import Graph, Split
from lact.graph.load import load_graph
from lact.store.run import Run, stage_inputs

log = logging.getLogger(__name__)

ADAPTER_CONFIG = "adapter_config.json"
CARD = "README.md"


@dataclass(frozen=True)
class Model:
    name: str  # a Hub name, or a folder with the tokenizer and either all weights or an adapter
    base: str  # what holds the full weights
    adapter_rank: int | None
    prompting: PromptSettings
    templates: Templates

    @classmethod
    def find(cls, name: str, untuned_like: Model | None = None) -> Model:
        """A run's model, a folder or a Hub name. One that lact did not tune is asked like `untuned_like`."""
        if run := Run.find(name):
            if run.inputs("model") is None:
                raise LactError(f"The run {name} has no trained model yet. Finish it with `lact train`.")
            name = str(run.path("model"))
        folder = Path(name)
        base, rank = name, None
        if (folder / ADAPTER_CONFIG).is_file():
            adapter = json.loads((folder / ADAPTER_CONFIG).read_bytes())
            if adapter.get("megatron_config"):
                # PEFT would import whichever module the file names.
                raise LactError(
                    f"{folder / ADAPTER_CONFIG} asks for a module to be imported, which is refused."
                )
            base, rank = adapter["base_model_name_or_path"], adapter["r"]
        if inputs := stage_inputs(folder):
            prompting = PromptSettings(
                **{key: inputs[key] for key in PromptSettings.model_fields if key in inputs}
            )
            return cls(name, base, rank, prompting, Templates(**inputs["templates"]))
        if untuned_like:
            return cls(name, base, rank, untuned_like.prompting, untuned_like.templates)
        return cls(name, base, rank, PromptSettings(), Templates.load(PromptSettings()))

    def held_out_seen(self, graph: Graph) -> Split | None:
        """The latest of a graph's held-out splits that the model trained on, as part of another graph."""
        home = Run.find(Path(self.name).resolve().parent) if stage_inputs(Path(self.name)) else None
        if not home or (home.inputs("graph") or {}).get("graph") == graph.fingerprint:
            return None
        trained_on = load_graph(home.folder)
        for split in ("test", "valid"):
            if shared := graph.shared_triples(split, trained_on):
                log.warning("%s was trained on %d of this graph's %s triples.", home.folder, shared, split)
                return split
        return None

    def identity(self) -> dict[str, Any]:
        """What the model's answers depend on, in a form that survives moving its run."""
        return {
            "weights": stage_inputs(Path(self.name)) or weights_identity(self.name),
            "prompting": self.prompting.model_dump(),
            "templates": asdict(self.templates),
        }


def choose_model(run: Run | None, name: str | None) -> Model | None:
    """The named model, or else the run's own if it has one."""
    own = Model.find(str(run.folder)) if run and run.inputs("model") else None
    return Model.find(name, own) if name else own


def weights_identity(name: str) -> list[Any]:
    """A Hub name, or a folder with the sizes and dates of its files, which are too large to hash."""
    files = sorted(path for path in Path(name).glob("*") if path.is_file() and CARD not in path.name)
    return [name, *([path.name, path.stat().st_size, path.stat().st_mtime_ns] for path in files)]
