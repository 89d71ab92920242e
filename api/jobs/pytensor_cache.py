"""PyTensor cannot be imported without a cache folder that it can write to."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path


@cache
def provide_pytensor_cache() -> None:
    """Lend it a temporary one if its own is out of reach, as Matplotlib does for itself."""
    try:
        usual = Path.home() / ".pytensor"
        usual.mkdir(exist_ok=True)
        tempfile.TemporaryFile(dir=usual).close()
    except (OSError, RuntimeError):
        folder = tempfile.mkdtemp(prefix="pytensor-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        # Later flags win, so a folder that the user has named is still used.
        os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder},{os.environ.get('PYTENSOR_FLAGS', '')}"
