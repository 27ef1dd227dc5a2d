from .darts import lawn_darts as lawn_darts
from .eggs import egg_drop as egg_drop
