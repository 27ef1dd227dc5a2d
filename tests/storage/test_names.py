import inspect

import pytest

import bellmark as bm
from bellmark.learning.exploration import Exploration
from bellmark.learning.learn import prepare
from bellmark.learning.schedules import Schedule
from bellmark.storage import names
from bellmark.storage.encoding import Encoder

PUBLIC = [getattr(bm, name) for name in bm.__all__]


def kinds_of(*bases):
    classes = filter(inspect.isclass, PUBLIC)
    return [kind for kind in classes if issubclass(kind, bases) and kind not in bases]


def test_every_name_leads_to_its_definition_and_back():
    assert [names.name_of(names.find(name)) for name in names.PLACES] == list(names.PLACES)


def test_every_public_setting_has_a_name():
    assert [k for k in kinds_of(bm.Learner, Exploration, Schedule) if not names.name_of(k)] == []


LEARNERS = [
    *(kind() for kind in kinds_of(bm.Learner) if kind is not bm.Rule),
    *(bm.Sarsa(exploration=kind()) for kind in kinds_of(Exploration)),
    bm.Sarsa(step_size=bm.Linear(1, 0, 9), exploration=bm.EpsilonGreedy(explore_unknown=True)),
    bm.Sarsa(step_size=bm.Geometric(1, 0.9), trace_decay=0.5),
]


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_every_learners_working_parts_have_names(learner, tmp_path):
    bm.Run(prepare(bm.problems.forest(), learner)).save(tmp_path / "run")
    assert bm.load(tmp_path / "run").learner == learner


@pytest.mark.parametrize("name", ["cart_pole", "mountain_car", "swingy_monkey"])
def test_a_built_in_simulators_code_has_names(name):
    encoder = Encoder(is_lenient=False)
    encoder.part(getattr(bm.problems, name)())
    assert [node for node in encoder.nodes if node[:2] == ["object", "LeftOut"]] == []
