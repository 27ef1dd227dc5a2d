"""A return's distribution, by the most exact method that can be afforded."""

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.exact.risk.distribution import Distribution
from bellmark.exact.risk.grid import gridded
from bellmark.exact.risk.listing import listed
from bellmark.exact.risk.process import Process
from bellmark.exact.risk.sampling import sampled


def distribution(process: Process) -> Distribution:
    if process.wanders and process.chain.discount == 1:
        raise ModelError("the return has no limit: a run may go on winning and losing for ever")
    if process.horizon is None and process.std == 0:
        return Distribution(process.final[[np.argmax(process.start)]], np.ones(1), "enumeration")
    return listed(process) or gridded(process) or sampled(process)
