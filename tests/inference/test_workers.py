import time

import pytest

from hyperprior.inference.workers import Workers


def test_a_failure_stops_the_other_work_and_is_the_error_shown():
    workers = Workers(cores=2)

    def piece(index):
        if index == 1:
            workers.map(lambda _: 1 / 0, [0])
        while True:
            workers.check()
            time.sleep(0.01)

    with pytest.raises(ZeroDivisionError):
        workers.map(piece, [0, 1])
