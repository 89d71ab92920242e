"""Standard output and error that outlive a closed pipe, and spell out what their encoding lacks."""

import codecs
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

_SPELT = {"α": "alpha", "β": "beta", "γ": "gamma", "χ": "chi", "−": "-", "′": "'", "±": "+/-", "×": "x", "→": "->"}


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_SPELT.get(letter, ascii(letter)[1:-1]) for letter in lacking), error.end


codecs.register_error("hyperprior.spell", _spell)


def printable(text: str, stream: TextIO | None) -> str:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, "hyperprior.spell").decode(encoding)


class Forgiving(io.TextIOBase):
    """After an error the rest is discarded. The error is raised unless it is of the `harmless` kind."""

    def __init__(self, stream: TextIO | None, harmless: type[OSError]) -> None:
        self._stream, self._harmless = stream or io.StringIO(), harmless

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()

    def write(self, text: str) -> int:
        with self._discarding_after_error():
            self._stream.write(printable(text, self._stream))
        return len(text)

    def flush(self) -> None:
        with self._discarding_after_error():
            self._stream.flush()

    def close(self) -> None:
        """The stream is only borrowed."""

    @contextmanager
    def _discarding_after_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())  # Or Python's last flush would fail too.
            if not isinstance(error, self._harmless):
                raise OSError(f"Cannot write the output: {error.strerror}.") from error
