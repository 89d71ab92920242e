"""Progress in a notebook: one bar, updated in place."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

from hyperprior.inference.workers import Progress

_SECONDS_BETWEEN_UPDATES = 0.25


@contextmanager
def notebook_bar(headline: str) -> Iterator[Progress]:
    """The bar goes when the job ends, and the headline stays."""
    from IPython.display import HTML, display

    heading = f"<pre>{escape(headline)}</pre>" if headline else ""
    output = display(HTML(f"{heading}<progress></progress>"), display_id=True)
    lock, last_stage, last_time = threading.Lock(), "", 0.0  # Every worker reports.

    def update(stage: str, fraction: float | None) -> None:
        nonlocal last_stage, last_time
        with lock:
            if stage != last_stage or time.monotonic() - last_time > _SECONDS_BETWEEN_UPDATES:
                last_stage, last_time = stage, time.monotonic()
                value = "" if fraction is None else f' value="{fraction:.3f}"'
                output.update(HTML(f"{heading}<progress{value}></progress> {escape(stage)}"))

    try:
        yield update
    finally:
        output.update(HTML(heading))
