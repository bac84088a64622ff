"""Settings from presets, a file and keywords."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from lact.corpus.settings import PromptSettings
from lact.corpus.tokens import context_length
from lact.errors import LactError

log = logging.getLogger(__name__)


def configure[Settings: BaseModel](kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    try:
        return kind(**values)
    except ValidationError as error:
        problems = (
            f"{each['loc'][0]}: {'no such setting' if each['type'] == 'extra_forbidden' else each['msg']}"
            for each in error.errors()
        )
        raise LactError(f"Bad settings. {'; '.join(problems)}.") from None


def read_config(path: str | Path | None) -> dict[str, Any]:
    """The settings in a YAML or JSON file, named as options are, with hyphens or underscores."""
    if path is None:
        return {}
    import yaml

    try:
        values = yaml.safe_load(Path(path).read_bytes()) or {}
    except yaml.YAMLError as error:
        raise LactError(f"{path} is not YAML: {error}") from None
    if not isinstance(values, dict):
        raise LactError(f"{path} must hold `setting: value` lines.")
    return {str(key).replace("-", "_"): value for key, value in values.items()}


def within_context[Prompting: PromptSettings](settings: Prompting, model: str) -> Prompting:
    context = context_length(model)
    if context is None or settings.max_tokens <= context:
        return settings
    log.info("%s takes %d tokens, so that is the limit in place of %d.", model, context, settings.max_tokens)
    return settings.model_copy(update={"max_tokens": context})
