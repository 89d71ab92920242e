"""The main job from Python: can the evidence approximation be trusted for these data?"""

import numpy as np

import hyperprior as hp

rng = np.random.default_rng(0)
x = rng.uniform(-2, 2, 50)
y = np.exp(-2 * x**2) + rng.normal(0, 0.1, 50)

result = hp.check(x, y, hidden=4, seed=0)
print(result)
print(result.predict([-1.0, 0.0, 3.0]))
