"""How immutable records are declared. Importing this is instant."""

from dataclasses import dataclass, field
from typing import Any, dataclass_transform


@dataclass_transform(frozen_default=True, kw_only_default=True)
def record[T](cls: type[T]) -> type[T]:
    return dataclass(frozen=True, kw_only=True)(cls)


def optional() -> Any:
    """The default of a field that is left out of the summary while it is None."""
    return field(default=None, metadata={"optional": True})
