import numpy as np
import pytest

import bellmark as bm


@pytest.mark.parametrize(
    ("actions", "blank"), [((0, 1), -1), ((-1, 1), None), ("ab", None), (((0, 0), (0, 1)), None)]
)
def test_as_an_array_a_policy_is_its_actions_in_the_order_of_the_states(actions, blank):
    mdp = bm.MDP.from_function(
        lambda state, action: [(1, state + 1, action == actions[state])],
        start=0,
        actions=lambda state: list(actions) if state < 2 else [],
        discount=1,
    )
    array = np.asarray(bm.solve(mdp).policy)
    assert array.tolist() == [*actions, blank]
    assert bm.evaluate(mdp, array).value == 2
    assert bm.evaluate(mdp, array, discount=0.5).value == 1.5
