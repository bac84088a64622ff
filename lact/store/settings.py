"""The base of the settings that key a stage."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Precision = Literal["auto", "bf16", "fp32"]


class BaseSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)
