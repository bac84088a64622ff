"""Running a study, and keeping its findings as a page."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from lact.errors import LactError
from lact.launch import world_size
from lact.pipeline.configure import configure, read_config
from lact.report.page import write_page
from lact.report.parts import Section, Table
from lact.studies import chains, evidence, tuning
from lact.studies.claims import Findings
from lact.studies.language_lab import LanguageLab
from lact.studies.names import Study
from lact.studies.numeric_lab import NumericLab
from lact.studies.presets import PRESETS, Preset
from lact.studies.zero_shot import zero_shot

log = logging.getLogger(__name__)

_LACT: dict[Study, Callable[[LanguageLab], Findings]] = {
    "ablation": tuning.ablation,
    "scaling": tuning.scaling,
    "unseen-types": tuning.unseen_types,
    "transfer": tuning.transfer,
    "evidence": evidence.evidence,
    "prompt-lengths": evidence.prompt_lengths,
}
_CHAINSFORMER: dict[Study, Callable[[NumericLab], Findings]] = {
    "chain-ablations": chains.ablations,
    "hops": chains.hops,
    "filters": chains.filters,
    "hyperparameters": chains.hyperparameters,
    "zero-shot": zero_shot,
}


def run_study(
    name: Study,
    output: str | Path,
    *,
    preset: Literal["small", "paper"] = "small",
    config: str | Path | None = None,
    launcher: str | None = None,
) -> list[Findings]:
    """Write `output`/`name`.html, continuing whatever any study has finished there.

    The file `config` changes fields of the preset, and adds to those that are mappings.
    """
    if name not in _LACT | _CHAINSFORMER or preset not in PRESETS:
        raise LactError(
            f"The studies are {', '.join([*_LACT, *_CHAINSFORMER])}, and the presets small and paper."
        )
    if world_size() > 1:
        raise LactError("A study launches its own runs. Start it alone, with --launcher 'accelerate launch'.")
    values, folder = PRESETS[preset].model_dump(), Path(output)
    for key, value in read_config(config).items():
        values[key] = (
            values[key] | value if isinstance(value, dict) and isinstance(values.get(key), dict) else value
        )
    scale = configure(Preset, values)
    if name in _LACT:
        found = [_LACT[name](LanguageLab(folder, scale, launcher))]
    else:
        found = [_CHAINSFORMER[name](NumericLab(folder, scale, graph)) for graph in scale.numeric_graphs]
    sections = [Section(each.title, each.all_parts()) for each in found]
    settings = [[key, json.dumps(value)] for key, value in scale.model_dump(mode="json").items()]
    sections.append(Section("Preset", [Table("", ["field", "value"], settings, text_columns=2)]))
    title = f"{name}, at the {preset} preset" + " with changes" * bool(config)
    write_page(page := folder / f"{name}.html", title, sections)
    log.info("Wrote %s.", page)
    return found
