from .car import mountain_car as mountain_car
from .darts import lawn_darts as lawn_darts
from .eggs import egg_drop as egg_drop
from .monkey.simulator import swingy_monkey as swingy_monkey
from .pole import cart_pole as cart_pole
