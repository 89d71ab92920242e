"""Users' names as figures can show them: short, and in letters that the font has."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text

_LONGEST_NAME = 24
_LONGEST_LINE = 34


def _is_drawable(text: str) -> bool:
    font = get_font(findfont(FontProperties()))
    return all(font.get_char_index(ord(letter)) for letter in text)


def stand_ins(models: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """A label for each name that would be drawn as boxes, or over its neighbours."""
    labels: dict[str, str] = {}
    for role, parts in (("target", ["targets"]), ("input", ["inputs", "used"]), ("class", ["classes"])):
        names = dict.fromkeys(name for part in parts for model in models for name in model.get(part, ()))
        for place, name in enumerate(names, start=1):
            if len(name) > _LONGEST_NAME or not _is_drawable(name):
                short = f"{name[:15].rstrip()}…{name[-8:].lstrip()}"
                usable = _is_drawable(name) and short not in labels.values()
                labels[name] = short if usable else f"{role} {place}"
    return labels


def relabel(figure: Figure, labels: Mapping[str, str]) -> str:
    """Put the labels in place of the names, and return their key, for the caption."""
    used = {}
    for artist in figure.findobj(Text) if labels else ():
        text = artist.get_text()
        for name in sorted(labels, key=len, reverse=True):
            for spelling in (name, name.replace("/", "\N{DIVISION SLASH}")):  # ArviZ's names hold no slash.
                if spelling in text:
                    text, used[name] = text.replace(spelling, labels[name]), labels[name]
        # A name that was cut short is not found.
        text = "".join(letter if letter == "\n" or _is_drawable(letter) else "·" for letter in text)
        if text != artist.get_text():
            artist.set_text(textwrap.fill(text, _LONGEST_LINE))
    return "".join(f" “{label}” is “{name}”." for name, label in used.items())
