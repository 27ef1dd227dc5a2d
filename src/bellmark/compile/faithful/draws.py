"""The parameters for which Numba draws what NumPy draws. Numba checks almost none itself."""

import math
from collections.abc import Callable

_LARGEST_RATE = 2.0**63 - 10 * 2.0**31.5
_LEAST_FREEDOM = 0.1  # With fewer degrees, a divisor can underflow to 0.

# Each takes the method's own names and defaults, and is false for NaN.
DOMAINS: dict[str, Callable[..., bool]] = {
    # Where both of its trial numbers underflow, NumPy takes logarithms and Numba draws again.
    "beta": lambda a, b: a > 0 and b > 0 and a + b >= 0.05,
    "binomial": lambda n, p: 0 <= n < 2.0**63 and n % 1 == 0 and 0 <= p <= 1,
    "chisquare": lambda df: df > 0,
    "exponential": lambda scale=1: scale >= 0,
    "f": lambda dfnum, dfden: dfnum > 0 and dfden >= _LEAST_FREEDOM,
    "gamma": lambda shape, scale=1: shape >= 0 and scale >= 0,
    "geometric": lambda p: 0 < p <= 1,
    # Beyond 32 bits, Numba keeps draws that NumPy rejects. A power of two needs no rejection.
    "integers": lambda low, high, *, endpoint=0: (
        0 < high + endpoint - low <= 2.0**32
        or (low < high and 2.0**64 % (high + endpoint - low) == 0)
    ),
    "laplace": lambda loc=0, scale=1: scale >= 0,
    "logistic": lambda loc=0, scale=1: scale >= 0,
    "lognormal": lambda mean=0, sigma=1: sigma >= 0,
    "logseries": lambda p: 0 <= p < 1,
    "negative_binomial": lambda n, p: (
        n > 0 and 0 < p <= 1 and (1 - p) / p * (n + 10 * math.sqrt(n)) <= _LARGEST_RATE
    ),
    "noncentral_chisquare": lambda df, nonc: df > 0 and nonc >= 0,
    "noncentral_f": lambda dfnum, dfden, nonc: dfnum > 0 and dfden >= _LEAST_FREEDOM and nonc >= 0,
    "normal": lambda loc=0, scale=1: scale >= 0,
    "pareto": lambda a: a > 0,
    "poisson": lambda lam=1: 0 <= lam <= _LARGEST_RATE,
    "power": lambda a: a > 0,
    "rayleigh": lambda scale=1: scale >= 0,
    "standard_gamma": lambda shape: shape >= 0,
    "standard_t": lambda df: df >= _LEAST_FREEDOM,
    "triangular": lambda left, mode, right: left <= mode <= right and left < right,
    "uniform": lambda low=0, high=1: 0 <= high - low < math.inf,
    "wald": lambda mean, scale: 0 < mean <= 1000 * scale,  # Beyond, Numba's formula cancels.
    "weibull": lambda a: a >= 0,
    "zipf": lambda a: 1 < a < 1025,  # Beyond, Numba's loop never ends.
}
