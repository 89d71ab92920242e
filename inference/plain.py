"""Records as the plain values of strict JSON, and back."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

Summary = dict[str, Any]  # A record once it is written out. Reports read these; nothing computes from them.


def plain(value: Any) -> Any:
    """A number that is not finite becomes None."""
    if is_dataclass(value):
        kept = [
            each.name
            for each in fields(value)
            if "optional" not in each.metadata or getattr(value, each.name) is not None
        ]
        value = {name: getattr(value, name) for name in kept}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
