"""The hyperpriors of the studies. They are spelt out, so that no figure moves with a default."""

from typing import Any

# Log-uniform hyperpriors give MacKay's classic updates, which the claims under study are about.
CLASSIC: dict[str, Any] = {"alpha": "loguniform:0.001,1e6", "beta": "loguniform:0.01,1e10"}
