"""Frames as CSV and as LaTeX. Whatever a user has named stays text in both."""

import math
import re
import unicodedata
from numbers import Integral, Real

import pandas as pd

_RUNS_AS_FORMULA = re.compile(r"^(?=[-=+@\t\r])(?!-[\d.]+$)")
_ROWS_A_PAGE = 40
_GREEK = {
    unicodedata.lookup(f"GREEK {case} LETTER {name.replace('ambda', 'amda')}"): rf"$\{name}$"
    for case, names in (
        ("SMALL", "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"),
        ("SMALL", "upsilon phi chi psi omega"),
        ("CAPITAL", "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"),
    )
    for name in names.split()
}
_SPECIAL = {
    **_GREEK,
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*'`"},  # After \\ they would be its arguments, or form ligatures.
    **{sign: f"${sign}$" for sign in "<>|"},
    **{"\\": r"$\backslash$", "~": r"\~{}", "^": r"\^{}", "-": "-{}", '"': r"\texttt{\char34}"},
    **{"µ": r"$\mu$", "°": r"$^\circ$", "²": "$^2$", "³": "$^3$", "±": r"$\pm$", "×": r"$\times$", "−": "$-$"},
    **{"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ł": r"\l{}", "Ł": r"\L{}"},
    **{"–": "--", "—": "---", "’": "{'}", "·": r"$\cdot$", "£": r"\pounds{}"},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def defused(frame: pd.DataFrame) -> pd.DataFrame:
    """With a quote before any text that a spreadsheet would run as a formula."""
    texts = frame.select_dtypes(["object", "str"])
    return frame.assign(
        **{
            name: column.replace({text: f"'{text}" for text in column.unique() if _is_formula(text)})
            for name, column in texts.items()
        }
    )


def _is_formula(cell: object) -> bool:
    return isinstance(cell, str) and bool(_RUNS_AS_FORMULA.match(cell))


def as_latex(frame: pd.DataFrame) -> str:
    """A `tabular` that needs no package. It cannot break across pages, so a long frame gets several."""
    align = "".join("r" if dtype.kind in "iuf" else "l" for dtype in frame.dtypes)
    header = " & ".join(latex_text(name.replace("_", " ")) for name in frame.columns)
    lines = [" & ".join(map(_latex_cell, cells)) + r" \\" for cells in frame.itertuples(index=False)]
    start, end = (
        [rf"\begin{{tabular}}{{{align}}}", r"\hline", header + r" \\", r"\hline"],
        [r"\hline", r"\end{tabular}"],
    )
    pages = [lines[at : at + _ROWS_A_PAGE] for at in range(0, len(lines), _ROWS_A_PAGE)]
    return "\n".join("\n".join([*start, *page, *end, ""]) for page in pages)


def _latex_cell(cell: object) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return f"${cell}$"
    return f"${_latex_number(float(cell))}$" if isinstance(cell, Real) else latex_text(str(cell))


def _latex_number(value: float) -> str:
    """Four digits, but two decimals at least: years and log evidences differ in their last places."""
    if math.isinf(value):
        return "-" * (value < 0) + r"\infty"
    if 100 <= abs(value) < 1e7:
        return f"{value:.2f}"
    digits, _, power = (f"{value:#.4g}" if value else "0").partition("e")
    return rf"{digits} \times 10^{{{int(power)}}}" if power else digits


def latex_text(text: str) -> str:
    return "".join(map(_latex_letter, unicodedata.normalize("NFC", text)))


def _latex_letter(letter: str) -> str:
    if letter in _SPECIAL:
        return _SPECIAL[letter]
    if unicodedata.category(letter)[0] in "CZ":
        return " "
    if letter.isascii():
        return letter
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    # pdfLaTeX stops at a letter that it has no font for. XeLaTeX and LuaLaTeX, which define \Umathchar, take any.
    return rf"{{\ifdefined\Umathchar{{}}{letter}\else[U+{ord(letter):04X}]\fi}}"


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>$@~^&|])", r"\\\1", " ".join(text.split()))
