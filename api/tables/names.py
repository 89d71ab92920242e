"""When two spellings name the same column."""

import unicodedata
from collections.abc import Sequence


def name_key(name: str) -> str:
    """Case, spaces, underscores and the comment mark before a header make no other name."""
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ")
    return " ".join((words.lstrip("#% ") or words).split())


def match_name(name: str, among: Sequence[str]) -> str | None:
    """The name itself, or else the only one that is spelt alike."""
    if name in among:
        return name
    key = name_key(name)
    alike = [other for other in among if name_key(other) == key]
    return alike[0] if len(alike) == 1 else None
