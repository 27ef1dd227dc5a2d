"""Models as applied work has them, each slow to mix in its own way. Each comes with a criterion."""

import itertools

import numpy as np
from scipy import sparse, stats

from benchmarks.families import Model, _model, _numbered


def _grid(*shape):
    """Each state's coordinates, and a function from coordinates, clipped, to states."""
    return np.indices(shape).reshape(len(shape), -1), lambda *x: np.ravel_multi_index(
        x, shape, "clip"
    )


def _stacked(successors, chances, rewards, discount=1, criterion="total"):
    """A model and its criterion, from successors by action and outcome, over the states."""
    successors = np.transpose(successors, (2, 0, 1))
    states, actions, _ = successors.shape
    rewards = np.broadcast_to(rewards, (states, actions)).astype(float)
    return _model(successors, chances, rewards, [actions] * states, discount), criterion


def _legal(built, is_legal):
    """The model with only these pairs, given by state and action."""
    (model, criterion), kept = built, np.flatnonzero(is_legal)
    rows = model.transitions[kept], model.rewards[kept], model.states[kept]
    return Model(*rows, model.discount), criterion


def four_queues(size=12, queues=4, discount=0.9999, criterion="total"):
    """Jobs pass down a line of servers, each of which can be paid to hurry."""
    x, at = _grid(*[size] * queues)
    units = np.eye(queues + 1, queues, dtype=int)[:, :, None]
    has_room = np.append(x[1:] < size - 1, np.ones((1, x.shape[1]), bool), axis=0)
    passed = [
        at(*(x + (x[k] > 0) * has_room[k] * (units[k + 1] - units[k]))) for k in range(queues)
    ]
    hurried = np.array(list(itertools.product((0, 1), repeat=queues)))
    rates = [[0.9, *(0.7 + 0.5 * each), 0.5 * (queues - each.sum())] for each in hurried]
    holding = (1 + np.arange(queues) / 2) @ x
    successors = [[at(*(x + units[0])), *passed, at(*x)]] * len(hurried)
    rewards = -holding[:, None] - 10 * hurried.sum(axis=1)
    return _stacked(successors, np.divide(rates, 0.9 + 1.2 * queues), rewards, discount, criterion)


def two_long_queues():
    return four_queues(300, 2, 1, "average")


def criss_cross(size=41):
    """One server shares itself between two classes, and feeds a second (Harrison and Wein)."""
    (a, b, c), at = _grid(size, size, size)
    works = at(a, b, c), at(a - 1, b, c), at(a, b - 1, c + 1)
    successors = [[at(a + 1, b, c), at(a, b + 1, c), work, at(a, b, c - 1)] for work in works]
    built = _stacked(
        successors, np.divide([0.9, 0.9, 2, 1], 4.8), -(a + b + c)[:, None], 1, "average"
    )
    return _legal(built, np.transpose([a >= 0, a > 0, (b > 0) & (c < size - 1)]))


def regimes(count=20, each=1000, switch=1e-5):
    """Each regime mixes at once, and is left once in 100,000 steps."""
    random, size = np.random.default_rng(0), count * each
    successors = (
        random.integers(each, size=(size, 3, 4))
        + np.arange(0, size, each).repeat(each)[:, None, None]
    )
    successors[..., -1] = random.integers(size, size=(size, 3))
    chances = np.full((size, 3, 4), switch)
    chances[..., :-1] = (1 - switch) * random.dirichlet(np.ones(3), (size, 3))
    rewards = random.random((size, 3)) + random.random(count).repeat(each)[:, None]
    return _model(successors, chances, rewards, [3] * size, 0.99999), "total"


def daily_cycle(slots=50, each=200, discount=0.9999):
    """Every move is to a random state of the next time slot."""
    random, size = np.random.default_rng(0), slots * each
    next_slot = np.roll(np.arange(0, size, each), -1).repeat(each)
    successors = random.integers(each, size=(size, 3, 3)) + next_slot[:, None, None]
    chances = random.dirichlet(np.ones(3), (size, 3))
    return _model(successors, chances, random.random((size, 3)), [3] * size, discount), "total"


def lake(side=200, holes=0.1):
    """Cross ice on which some cells are holes. A move may slip to either side."""
    (row, column), at = _grid(side, side)
    is_over = np.random.default_rng(0).random(side * side) < holes
    is_over[[0, 1, side, -1]] = False, False, False, True
    steps = (0, -1), (1, 0), (0, 1), (-1, 0)
    moved = [at(row + down * ~is_over, column + right * ~is_over) for down, right in steps]
    successors = np.array([[moved[way - 1], moved[way], moved[way - 3]] for way in range(4)])
    arrives = ~is_over * (successors == side * side - 1).mean(axis=1)
    return _stacked(successors, 1 / 3, arrives.T)


def savings(points=1000):
    """A household with a low or a high income keeps any assets that it can afford (Aiyagari)."""
    (held, is_high), at = _grid(points, 2)
    assets = np.linspace(1e-10, 20, points)
    cash = 1.03 * assets[held] + 0.956 * np.where(is_high, 1, 0.1)
    choices = assets.searchsorted(cash)
    state, kept = _numbered(choices)
    successors = np.transpose([at(kept, is_high[state]), at(kept, 1 - is_high[state])])
    return _model(
        successors, [0.9, 0.1], np.log(cash[state] - assets[kept]), choices, 0.96
    ), "total"


def lost_sales(lead=5, penalty=4):
    """Orders take five periods, and unmet demand is lost (Zipkin). Morton's limits bound both."""
    fractile, demand = penalty / (penalty + 1), stats.poisson(5)
    most, largest = int(stats.poisson(5 * (lead + 1)).ppf(fractile)), int(demand.ppf(fractile))
    x, at = _grid(most + 1, *[largest + 1] * (lead - 1))
    is_possible = x.sum(axis=0) <= most
    number, x = np.cumsum(is_possible) - 1, x[:, is_possible]
    state, order = _numbered(np.minimum(largest, most - x.sum(axis=0)) + 1)
    pair, left = _numbered((stock := x[0, state]) + 1)
    arriving, *later = *x[1:, state[pair]], order[pair]
    levels, sold = np.arange(most + 1), stock[pair] - left
    chances = np.where(left > 0, demand.pmf(levels)[sold], demand.sf(levels - 1)[sold])
    rows = sparse.csr_matrix((chances, (pair, number[at(left + arriving, *later)])))
    rows.resize(len(state), x.shape[1])
    held = np.bincount(pair, chances * left)
    return Model(rows, -held - penalty * (5 - stock + held), state, 1), "average"


def eight_puzzle():
    """Slide the tiles into order. One move in ten goes in a random direction."""
    boards, moves = [tuple(range(9))], []
    number = {boards[0]: 0}
    for board in boards:
        blank = board.index(0)
        for down, right in (0, 1), (1, 0), (0, -1), (-1, 0):
            other = min(max(blank // 3 + down, 0), 2) * 3 + min(max(blank % 3 + right, 0), 2)
            after = list(board)
            after[blank], after[other] = board[other], 0
            if (found := number.setdefault(tuple(after), len(boards))) == len(boards):
                boards.append(tuple(after))
            moves.append(found * (board is not boards[0]))
    successors = [np.reshape(moves, (-1, 4)).T] * 4
    return _stacked(successors, 0.9 * np.eye(4) + 0.025, -np.sign(np.arange(len(boards)))[:, None])


def routing(size=35):
    """Send each arrival to one of three servers of unequal speed."""
    x, at = _grid(size, size, size)
    units = np.eye(3, dtype=int)[:, :, None]
    served = [at(*(x - unit)) for unit in units]
    successors = [[at(*(x + unit)), *served] for unit in units]
    lost = 200 * (x == size - 1).T
    chances = np.array([5.6, 1, 2, 3]) / 11.6
    return _stacked(successors, chances, -x.sum(0)[:, None] - lost, criterion="average")


def maintenance(levels=12, parts=4):
    """Parts wear slowly. Renewing several at once shares the cost of a visit."""
    x, at = _grid(*[levels] * parts)
    units, choices = (
        np.eye(parts, dtype=int)[:, :, None],
        list(itertools.product((1, 0), repeat=parts)),
    )
    kept = [x * np.array(choice)[:, None] for choice in choices]
    successors = [[at(*y), *(at(*(y + unit)) for unit in units)] for y in kept]
    wear = 0.01 * np.arange(1, parts + 1)
    renewed = parts - np.sum(choices, axis=1)
    costs = 50 * (x == levels - 1).any(0)[:, None] + 30 * (renewed > 0) + 10 * renewed
    return _stacked(successors, np.r_[1 - wear.sum(), wear], -costs, 0.9999)


def growth(points=600, shocks=31, reach=7):
    """Capital moves a few grid points at a time, under a persistent shock."""
    (capital, shock), at = _grid(points, shocks)
    moves, level = np.arange(-reach, reach + 1), np.linspace(1, 12, points)
    successors = [[at(capital + move, shock + step) for step in (-1, 0, 1)] for move in moves]
    output = np.exp(0.02 * (shock - shocks // 2)) * level[capital] ** 0.36 + 0.95 * level[capital]
    eaten = output[:, None] - level[np.clip(capital[:, None] + moves, 0, points - 1)]
    return _stacked(successors, [0.1, 0.8, 0.1], np.log(eaten), 0.995)


def reservoir(levels=400, weeks=52, releases=8):
    """Release water week by week, against seasonal inflow and prices."""
    (water, week), at = _grid(levels, weeks)
    inflow = np.rint(3 + 3 * np.sin(2 * np.pi * week / weeks)).astype(int)
    released = np.minimum(np.arange(releases)[:, None], water)
    successors = [
        [at(water - out + inflow + luck, (week + 1) % weeks) for luck in range(-2, 3)]
        for out in released
    ]
    price = 2 + np.cos(2 * np.pi * week / weeks)
    rewards = (price * np.sqrt(released * (1 + water / levels))).T
    return _stacked(successors, stats.binom(4, 0.5).pmf(range(5)), rewards, 0.9999)


def admission(size=200):
    """Admit or turn away each of two classes of customer, who share a processor."""
    (a, b), at = _grid(size, size)
    choices = list(itertools.product((0, 1), repeat=2))
    successors = [[at(a + i, b), at(a, b + j), at(a - 1, b), at(a, b - 1)] for i, j in choices]
    fees = np.array(choices) @ [0.26 * 90, 0.25 * 60]
    rewards = fees - 0.01 * (a + b)[:, None]
    return _stacked(successors, [0.26, 0.25, 0.25, 0.24], rewards, criterion="average")


def treatment(levels=150):
    """Two markers drift with noise until either is fatal. A drug trades one against the other."""
    (a, b), at = _grid(levels, levels)
    is_over = np.maximum(a, b) == levels - 1
    steps = [[(1, 0), (-1, 0), (0, 1), (0, -1), drift] for drift in ((1, 0), (0, 1), (0, 0))]
    successors = [[np.where(is_over, at(a, b), at(a + i, b + j)) for i, j in row] for row in steps]
    quality = ~is_over[:, None] * np.array([1, 0.98, 0.5])
    return _stacked(successors, [0.24, 0.24, 0.24, 0.24, 0.04], quality)
