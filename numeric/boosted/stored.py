"""A boosted model as one file of arrays, which cannot hold code."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import torch
from lightgbm.basic import LightGBMError
from safetensors import SafetensorError
from safetensors.numpy import load, save

from numeric.boosted.folds import Boosted
from numeric.boosted.model import BoostedModel
from numeric.boosted.patterns import STATISTIC
from numeric.boosted.summary import NEAREST
from numeric.boosted.weigher import Weigher

_FILE = "boosted.safetensors"


def save_boosted(model: BoostedModel, folder: Path) -> None:
    (folder / _FILE).write_bytes(
        save({name: np.ascontiguousarray(array) for name, array in _arrays("model", model)})
    )


def load_boosted(folder: Path) -> BoostedModel:
    """A damaged file raises ValueError."""
    try:
        arrays = load((folder / _FILE).read_bytes())
        model: BoostedModel = _built("model", BoostedModel, arrays, len(arrays["model.scales.unit"]))
    except (SafetensorError, LightGBMError, KeyError, RuntimeError, OSError) as error:
        raise ValueError(str(error)) from None
    # The kernels do not check bounds.
    for lines in (each.regression.lines for each in model.attributes):
        if (
            lines.patterns.line.shape != (len(lines.patterns.key), 6)
            or not np.isin(lines.patterns.line[:, STATISTIC], range(NEAREST + 1)).all()
        ):
            raise ValueError("its patterns are malformed")
    return model


def _arrays(name: str, part: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(part, np.ndarray):
        yield name, part
    elif isinstance(part, Boosted):
        yield name, np.frombuffer(part.text.encode(), np.uint8)
    elif isinstance(part, Weigher):
        yield from ((f"{name}.{key}", tensor.numpy()) for key, tensor in part.state_dict().items())
    else:
        fields = (
            enumerate(part)
            if isinstance(part, list)
            else ((key, getattr(part, key)) for key in get_type_hints(type(part)))
        )
        for key, value in fields:
            yield from _arrays(f"{name}.{key}", value)


def _built(name: str, kind: Any, arrays: dict[str, Any], attributes: int) -> Any:
    """The model's own annotations say what each name holds."""
    if kind is Boosted:
        return Boosted(arrays[name].tobytes().decode())
    if kind is Weigher:
        weigher = Weigher(attributes)
        weigher.load_state_dict({key: torch.tensor(arrays[f"{name}.{key}"]) for key in weigher.state_dict()})
        return weigher
    if get_origin(kind) is list:
        return [
            _built(f"{name}.{number}", get_args(kind)[0], arrays, attributes) for number in range(attributes)
        ]
    if get_origin(kind):
        return arrays[name].copy()
    return kind(
        *(_built(f"{name}.{key}", hint, arrays, attributes) for key, hint in get_type_hints(kind).items())
    )
