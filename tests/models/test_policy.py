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


def test_a_policy_goes_by_labels_on_a_model_that_was_built_again():
    def build(states, actions):
        pay = lambda state, action: [(1, state, state == action)]  # noqa: E731
        return bm.MDP.from_function(pay, states=states, actions=actions, discount=0)

    best = bm.solve(build(["a", "b"], ["a", "b"]))
    for states, actions in ("ab", "ab"), ("ba", "ab"), ("ab", "ba"):
        again = build(list(states), list(actions))
        assert bm.evaluate(again, best.policy).value == 1
        assert bm.evaluate(again, best.policy, reward=best.q).value == 1
