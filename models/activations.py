"""What a hidden unit computes, and the symmetries that follow. `kernels/net.py` has the values and slopes."""

from dataclasses import dataclass

from hyperprior.models.kernels.specification import RELU, TANH


@dataclass(frozen=True)
class Activation:
    name: str
    code: int
    odd: bool  # Negating all the weights into and out of a unit changes nothing.
    smooth: bool  # It has the second derivatives that an exact Hessian needs.


# Rescaling a ReLU unit keeps its function too, but not its prior, so that makes no copy of a mode.
ACTIVATIONS = {
    "tanh": Activation("tanh", TANH, odd=True, smooth=True),
    "relu": Activation("relu", RELU, odd=False, smooth=False),
}
