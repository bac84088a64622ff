"""A trained model as one file of arrays, which cannot hold code."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from numeric.model import ChainsFormer
from numeric.scaling import Scaling
from numeric.settings import NumericSettings

_FILE = "model.safetensors"


def save_model(model: ChainsFormer, folder: Path) -> None:
    scaling = {f"scaling.{name}": torch.tensor(array) for name, array in model.scaling._asdict().items()}
    (folder / _FILE).write_bytes(save(model.state_dict() | scaling))


def load_model(folder: Path, settings: NumericSettings) -> ChainsFormer:
    """On a GPU if there is one. A damaged file raises ValueError."""
    try:
        arrays = load((folder / _FILE).read_bytes())
        scaling = Scaling._make(arrays.pop(f"scaling.{name}").numpy() for name in Scaling._fields)
        relations = (len(arrays["filter.embeddings"]) - len(scaling.middle)) // 2
        model = ChainsFormer(settings, scaling, relations)
        model.load_state_dict(arrays)
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise ValueError(str(error)) from None
    return model.to("cuda" if torch.cuda.is_available() else "cpu")
