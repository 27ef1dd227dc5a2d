import bellmark as bm


def test_a_drop_splits_the_candidates():
    outcomes = bm.problems.egg_drop(floors=100).outcomes((2, 100), 14)
    assert outcomes == [(0.86, (2, 86), -1), (0.14, (1, 14), -1)]
