"""Why a run falls short of the optimum, in sentences."""
