"""One policy's chain: its values, where it spends its time, and how its return is spread."""

from bellmark.exact.chains.shares import long_run_shares
from bellmark.exact.chains.values import chain_values, elimination_budget
from bellmark.exact.chains.visits import arrivals, flow

__all__ = [
    "arrivals",
    "chain_values",
    "elimination_budget",
    "flow",
    "long_run_shares",
]
