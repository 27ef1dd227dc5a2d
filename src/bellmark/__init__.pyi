from . import problems as problems
from .base.errors import ModelError as ModelError
from .base.errors import SettingError as SettingError
from .models.mdp import MDP as MDP
from .models.policy import Policy as Policy
from .models.simulator import Simulator as Simulator
