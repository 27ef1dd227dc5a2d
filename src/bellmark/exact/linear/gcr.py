"""Generalised conjugate residuals (Eisenstat, Elman and Schultz, 1983).

The residual never rises, and the preconditioner may differ from step to step.
"""

from collections.abc import Callable

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.compile.jit import lean_kernel
from bellmark.exact.vectors import add_multiple, dot, norm

# Given b, it fills in a rough x, and the left side that goes with that.
Preconditioner = Callable[[Floats, Floats, Floats], None]


def solve(
    precondition: Preconditioner, b: Floats, share: float, steps: int
) -> tuple[Floats, float]:
    """Take steps until this share of b is left in b. Gives x, and the share that is left."""
    x, (directions, images) = np.zeros(len(b)), np.empty((2, steps, len(b)))
    left = size = norm(b)
    for step in range(steps):
        if not left > share * size:
            break
        precondition(b, directions[step], images[step])
        left = _descend(directions, images, step, x, b)
    return x, left / size if size else 0.0


@lean_kernel
def _descend(directions: Floats, images: Floats, step: int, x: Floats, b: Floats) -> float:
    """Make a direction's image orthogonal to the earlier ones, and go along it as far as helps."""
    direction, image = directions[step], images[step]
    for earlier in range(step):
        overlap = dot(images[earlier], image)
        add_multiple(image, -overlap, images[earlier])
        add_multiple(direction, -overlap, directions[earlier])
    length = np.sqrt(dot(image, image))
    scale = 1 / length if 0 < length < np.inf else 0.0
    stride = scale * dot(image, b)
    for row in range(len(x)):
        direction[row], image[row] = scale * direction[row], scale * image[row]
        x[row], b[row] = x[row] + stride * direction[row], b[row] - stride * image[row]
    return np.sqrt(dot(b, b))
