from dataclasses import replace

import pytest
from hypothesis import given, settings, strategies as st

from hyperprior.inference.sampling.policy import Begin, Look, RunOn, Sampler, Stop, Terrain, next_step

CHAINS, REGIONS, TEMPERING = Sampler
SMOOTH = Terrain(rugged=False, sharp=False, many_optima=False, bridgeable=True, temperable=True, dear=False)
SHARP = replace(SMOOTH, sharp=True, many_optima=True)
RUGGED = replace(SHARP, rugged=True)
STUCK = Look(CHAINS, False, 0.3, r_hat=2.0, shortfall=100, chains_differ=True)
UNVISITED = Look(CHAINS, True, 0.06, weighed=False)
NO_OVERLAP = Look(REGIONS, False, 0.15, weighed=False)


@pytest.mark.parametrize(
    ("terrain", "looks", "step"),
    [
        (SMOOTH, [], Begin(CHAINS)),
        (RUGGED, [], Begin(REGIONS)),
        (replace(RUGGED, bridgeable=False), [], Begin(CHAINS)),
        (SMOOTH, [Look(CHAINS, True, 0.06)], Stop(CHAINS)),
        (SMOOTH, [UNVISITED], Begin(TEMPERING)),
        (SHARP, [UNVISITED], Begin(REGIONS)),
        (SMOOTH, [STUCK], Begin(TEMPERING)),
        (replace(SHARP, bridgeable=False, temperable=False), [STUCK], Stop(CHAINS)),
        (SHARP, [STUCK, NO_OVERLAP], Begin(TEMPERING)),
        (RUGGED, [NO_OVERLAP], Begin(CHAINS)),
        (RUGGED, [replace(NO_OVERLAP, chains_differ=True)], RunOn(1.5, retune=True)),
        (RUGGED, [replace(NO_OVERLAP, chains_differ=True, spent=1.0)], Stop(REGIONS)),
        (SMOOTH, [UNVISITED, Look(TEMPERING, False, 0.3, r_hat=2.0)], Begin(REGIONS)),
        (SMOOTH, [Look(CHAINS, False, 0.06, r_hat=1.016, shortfall=1.6)], RunOn(1.0)),
        (SMOOTH, [Look(CHAINS, False, 0.06, r_hat=1.3, shortfall=30, slow=True)], RunOn(2.0, retune=True, longer=True)),
        (SMOOTH, [Look(CHAINS, False, 0.06, divergences_matter=True)], RunOn(2.0, retune=True, smaller_steps=True)),
        (replace(SMOOTH, dear=True), [Look(CHAINS, False, 0.25, r_hat=1.3)], Stop(CHAINS)),
    ],
)
def test_the_next_step(terrain, looks, step):
    assert next_step(terrain, looks) == step


@settings(max_examples=300)
@given(st.builds(Terrain, *[st.booleans()] * 6), st.data())
def test_whatever_the_samplers_report_it_ends_and_keeps_one_that_ran(terrain, data):
    looks, flags = {}, ("weighed", "chains_differ", "slow", "divergences_matter")
    for _ in range(40):
        step = next_step(terrain, list(looks.values()))
        if isinstance(step, Stop):
            assert step.keep in looks
            return
        sampler = step.sampler if isinstance(step, Begin) else list(looks)[-1]
        assert {REGIONS: terrain.bridgeable, TEMPERING: terrain.temperable and CHAINS in looks}.get(sampler, True)
        before = looks.pop(sampler, None)
        if before and isinstance(step, Begin):
            looks[sampler] = before
            continue
        assert before is None or before.spent < 1
        numbers = data.draw(st.floats(1, 3)), data.draw(st.floats(0, 50))
        spent = 2 * before.spent if before else 0.06
        looks[sampler] = Look(sampler, False, spent, *numbers, *(data.draw(st.booleans()) for _ in flags))
    pytest.fail("It never stopped.")
