from math import pi, sqrt

from opkit.compute import Tensor, erf, require, sigmoid


def compute(x: Tensor, approximate: str) -> Tensor:
    if approximate == "tanh":
        # (1 + tanh(u)) / 2 is sigmoid(2 * u), in which nothing cancels.
        return x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x**3))
    require(approximate == "none", f"approximate is '{approximate}', but must be 'none' or 'tanh'")
    return x * (erf(x * sqrt(0.5)) * 0.5 + 0.5)
