import pytest
from hypothesis import settings

import hyperprior as hp

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def checked():
    """The main job on the built-in sine, with test rows."""
    return hp.check("sine", test=hp.datasets.sine(rows=30, seed=1))
