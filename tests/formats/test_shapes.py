"""Tables, logs and policies in the forms that people have them."""

import collections
import dataclasses
import decimal
import json
import re
import types

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import bellmark as bm

MODEL, LOG = "state,action,next_state,probability,reward", "state,action,reward,next_state"
# Hillier and Lieberman's machine.
MACHINE = (
    "State,Action,Next state,Probability,Cost/new,run,minor,7/8,0|new,run,major,1/16,0|"
    "new,run,broken,1/16,0|minor,run,minor,0.75,1000|minor,run,major,0.125,1000|"
    "minor,run,broken,0.125,1000|minor,replace,new,1,6000|major,run,major,0.5,3000|"
    "major,run,broken,0.5,3000|major,overhaul,minor,1,4000|major,replace,new,1,6000"
).replace("Cost/", "Cost|")
REPLACE = "|broken,replace,new,1,6000"
TWO_ROOMS = f"{MODEL}|0,0,1,1,1|0,1,1,1,0|1,0,0,1,1|1,1,0,1,0"


@pytest.fixture
def file(tmp_path):
    """Writes text whose lines are parted by bars."""

    def write(text, name="table.csv"):
        (path := tmp_path / name).write_text(text.replace("|", "\n") + "\n")
        return path

    return write


def value(read, source, **options):
    return bm.solve(read(source, discount=0.9, **options)).value


def advised(read, source, which=0, **options):
    """The ``columns=`` that a refusal suggests."""
    with pytest.raises(bm.ModelError, match="found '") as refusal:
        read(source, discount=0.9, **options)
    text = re.findall(r"columns=(\{.*?\}|\[.*?\])", str(refusal.value))[which]
    return json.loads(text.replace("None", "null"))


@pytest.mark.parametrize(
    ("one", "other", "label"),
    [
        ("1", "1.0e+00", 1),
        ("100000", "1e+05", 100_000),
        ("0.5", "5.000000000000000000e-01", 0.5),
        ("(0, 1)", "(np.int64(0), np.int64(1))", (0, 1)),
        ("[0,1]", "[0, 1]", (0, 1)),
        ("[0. 1.]", "(0.0, 1)", (0, 1)),
        ("(2, True)", "(np.int32(2), np.True_)", (2, True)),
        ("(0, dry)", "(0,dry)", "(0, dry)"),
    ],
)
def test_spellings_of_a_label_are_one_label_in_every_source(file, one, other, label):
    path = file(f'{MODEL}|"{one}",go,"{other}",1,1')
    for source in path, pd.read_csv(path, dtype=str), pl.read_csv(path):
        assert list(bm.read_model(source, discount=0.9).states) == [label]


def test_a_shifted_pandas_column_holds_the_same_states():
    log = pd.DataFrame({"state": np.arange(100) % 3, "action": "go", "reward": decimal.Decimal(1)})
    log["next_state"] = log.state.shift(-1)
    assert list(bm.estimate(log.dropna(), discount=0.9).states) == [0, 1, 2]
    assert value(bm.estimate, log.dropna()) == pytest.approx(10)
    with pytest.raises(bm.ModelError, match=r"row 99 .*empty"):
        bm.estimate(log, discount=0.9)


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (bm.read_model, f"{MODEL}|a,go,#N/A,1,1"),
        (bm.read_model, f"{MODEL}|1,go,2,1,1|nan,go,1,1,1"),
        (bm.estimate, f"{LOG}|hall,walk,-1,door|door,open,10,NA"),
    ],
)
def test_a_missing_value_is_no_label(file, read, text):
    with pytest.raises(bm.ModelError, match="marks a missing value"):
        read(file(text), discount=0.9)


def test_a_formula_with_no_stored_value_is_no_empty_cell(tmp_path):
    book = openpyxl.Workbook()
    for row in [*MODEL.split(","), "terminated"], ["a", "x", "a", 1, 1, '=C2="a"']:
        book.active.append(row)
    book.save(path := tmp_path / "model.xlsx")
    with pytest.raises(bm.ModelError, match="row 2, column 'terminated': the formula has no"):
        bm.read_model(path, discount=0.9)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("s,a,s_,Pr,r|on,run,on,1,1", {}, 10),
        ("states,actions,next,probs,rewards|on,run,on,1,1", {}, 10),
        ("on,run,on,0.5,1|on,run,off,0.5,1", {"columns": MODEL.split(",")}, 1 / 0.55),
        (
            "x,y,z,u,v|on,run,on,1,1",
            {"columns": dict(zip(MODEL.split(","), "xyzuv", strict=True))},
            10,
        ),
        ("s,a,sp,Probability (%),r|on,run,on,50,1|on,run,off,50,1", {}, 1 / 0.55),
        (
            "state,action,good,bad,reward|good,run,0.5,0.5,2|bad,fix,1,0,-1",
            {"start": "good"},
            310 / 29,
        ),
        ("state,action,year,to a,to done,reward|a,run,2020,50%,50%,1", {}, 1 / 0.55),
        ("state,action,a,done,reward|a,run,0.5,0.5,1", {}, 1 / 0.55),
        (f"{MODEL},terminal|on,stop,off,1,2,false|off,,off,1,0,true", {}, 2),
        (f"{MODEL}|on,stop,off,1,2|off,leave,off,0,0", {}, 2),
        (f"{MODEL}|on,roll,x,0.3333,3|on,roll,y,0.3333,3|on,roll,z,0.3333,3", {}, 3),
        (f"{MODEL}|on,stop,off,1,2|off,wait,off,1,5", {"terminal": "off"}, 2),
        ("state,action,win,lose,reward|s,bet,0.5,0.5,2", {}, 2),
        (f"{MODEL}|a,x,total,1,1|b,x,a,1,1|total,x,a,1,2", {"start": "a"}, 2.8 / 0.19),
        (f"{MODEL}|a,go,b,1,1|b,go,a,1,1|Total,,,2,2", {}, 10),
        (f"{MODEL}|a,go,b,1,1|b,go,a,1,1|,,,2,2", {}, 10),
    ],
)
def test_ordinary_tables_are_read(file, text, options, expected):
    assert value(bm.read_model, file(text), **options) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        *[
            (f"{LOG},{flag}|hall,walk,-1,door,0|door,open,10,hall,1", {}, 8)
            for flag in ("terminations", "absorbing", "game_over", "finished", "end", "is_last")
        ],
        (f"# {LOG},done|hall,0.0e+00,-1,door,0.0e+00|door,0,10,NA,1.0e+00", {}, 8),
        (f"{LOG},not_done|hall,walk,-1,door,1|door,open,10,hall,0", {}, 8),
        (
            f"{LOG},discount|hall,0,1,hall,0.99|hall,1,2,hall,0",
            {"columns": {"continues": "discount"}},
            10,
        ),
        (f"seed,{LOG},next_action|0,hall,0,1,hall,1|1,hall,1,1,hall,0", {}, 10),
        (f"{LOG}|hall,run,1,hall|{LOG}|hall,run,1,hall", {}, 10),
        (f"{LOG},count|hall,bet,0,lost,99|hall,bet,100,won,1", {}, 1),
        (f"{LOG},weight|hall,bet,0,out,0.3|hall,bet,100,out,0.1", {"terminal": "out"}, 25),
        (f"day,{LOG}|Mon,hall,1,10,b|Tue,b,1,10,hall|Total,3,2,20,3", {}, 100),
        ("episode,t,s,a,r,done|1,1,door,open,10,1|2,0,hall,walk,-1,0|1,0,hall,walk,-1,0", {}, 8),
        ("episode,s,a,r|1,hall,walk,-1|1,door,open,10", {"last_step": "terminated"}, 8),
        ("episode,s,a,r|1,hall,walk,1|1,hall,walk,1", {"last_step": "truncated"}, 10),
        ("episode,s,a,r,done|1,hall,walk,-1,0|1,door,open,10,0|1,out,,,1", {}, 8),
        (f"{LOG},done,TimeLimit.truncated|hall,run,1,hall,1,True", {}, 10),
        ("episode,period,s,a,r,done|1,2020-02,door,go,10,1|1,2020-01,hall,go,-1,0", {}, 8),
        (f"episode,stage,{LOG}|1,II,hall,go,1,hall|1,II,hall,stop,0,out", {}, 10),
        ("state,action,cost,next_state|hall,wait,1,hall|hall,rush,2,hall", {}, -10),
    ],
)
def test_ordinary_logs_are_read(file, text, options, expected):
    assert value(bm.estimate, file(text), start="hall", **options) == pytest.approx(expected)


def test_several_columns_make_one_state(file):
    log = file("state_1,state_2,action,reward,next_state_1,next_state_2|0,dry,wait,1,0,dry")
    assert list(bm.estimate(log, discount=0.9).states) == [(0, "dry")]
    table = file("stock,season,a,next stock,next season,Pr,r|0,wet,buy,1,dry,1,1")
    mdp = bm.read_model(table, discount=0.9, columns={"state": ["stock", "season"]})
    assert mdp.outcomes((0, "wet"), "buy") == [(1, (1, "dry"), 1)]


@pytest.mark.parametrize(
    ("read", "text", "values"),
    [
        (bm.read_model, f"{MODEL},cost|on,plain,on,1,5,1|on,fancy,on,1,6,4", [40, 60, -10]),
        (bm.read_model, "s,a,sp,p,fuel cost,cost|on,run,on,1,5,1", [-60, -10]),
        (
            bm.read_model,
            "stock,s,a,next_stock,sp,p,r|0,up,buy,1,up,1,-1|1,up,sell,0,up,1,3",
            [10, 30],
        ),
        (bm.read_model, "on,run,on,0.5,1|on,run,off,0.5,1", [1 / 0.55]),
        (bm.estimate, "level before;choice made;gain;level after|low;up;1;low", [10]),
        (bm.estimate, f"{LOG},Pr|idle,bet,0,lost,0.99|idle,bet,100,won,0.01", [1, 50]),
        (bm.estimate, f"{LOG},crashed|a,go,1,b,no|b,go,1,a,yes", [1.45, 10, 1.45]),
        (bm.estimate, f"{LOG},visit_count|a,go,0,a,99|a,go,100,a,1", [10, 500]),
        (bm.estimate, f"{LOG},done,timed_out|a,go,1,a,1,True", [10, 1]),
        (bm.read_model, "s,a,sp,p,revenue,cost|on,run,on,1,5,1", [40, 50, -10]),
        (bm.read_model, f"{MODEL},bonus|a,go,a,1,1,4", [50, 10]),
        (bm.read_model, f"{MODEL},is_end|a,go,a,1,1,true", [1, 10, 10]),
    ],
)
def test_an_open_meaning_is_refused_with_the_columns_that_settle_it(file, read, text, values):
    for which, expected in enumerate(values):
        columns = advised(read, path := file(text), which)
        assert value(read, path, columns=columns) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f"episode,{LOG}|1,a,go,5,out|2,a,go,5,out", r"every episode ends in 'out'.*terminal=\["),
        (f"{LOG}|a,go,1,b|b,go,5,out|a,go,5,out", "every episode ends in 'out'"),
        ("episode,s,a,r|1,hall,walk,-1|1,door,open,10", "last_step='terminated'"),
        (f"day,{LOG}|Mon,1,1,10,2|Subtotal,1,1,10,2|Tue,2,1,10,1", "line 3, .*totals"),
        (f"{LOG}|1,1,1,2|2,1,1,1|Total,2,7,3", "line 4, .*totals"),
        (f"{LOG}|1,1,10,2|2,1,10,1|3,2,20,3", "line 4, .*totals"),
        (f"day,{LOG}|Mon,a,1,10,b|Tue,b,1,10,a|,b,2,20,a", 'line 4, .*totals.*"day": None'),
        (f"{LOG},discount|a,0,1,b,0.99|b,1,1,a,0", "'discount' may be one"),
        ("x,y,z,w|a,go,1,a", "found 'x', 'y', 'z', 'w'"),
    ],
)
def test_a_doubtful_log_is_refused(file, text, fault):
    with pytest.raises(bm.ModelError, match=fault):
        bm.estimate(file(text), discount=0.9)


def test_a_name_that_the_table_lacks_is_refused(file):
    with pytest.raises(bm.ModelError, match=r"no column 'Prr' for probability; found 'state'"):
        bm.read_model(file(TWO_ROOMS), columns={"probability": "Prr"})


def test_costs_are_minimised_and_shown_as_costs(file, tmp_path):
    best = bm.solve(mdp := bm.read_model(file(MACHINE + REPLACE), discount=0.9))
    expected = [14_948.55, 16_261.64, 18_635.47, 19_453.70]
    assert best.to_frame()["cost"].to_list() == pytest.approx(expected, abs=0.01)
    average = bm.solve(bm.read_model(file(MACHINE + REPLACE)), criterion="average")
    assert average.value == pytest.approx(-5000 / 3)
    assert re.search(r"cost +1666\.66", repr(average))
    mdp.save(path := tmp_path / "again.csv")
    assert bm.read_model(path, discount=0.9).to_frame().equals(mdp.to_frame())
    best.save(path)
    assert bm.grade(mdp, bm.read_policy(path, mdp)).gap == pytest.approx(0, abs=1e-4)


def test_results_say_what_was_assumed(file, tmp_path):
    mdp = bm.read_model(path := file(MACHINE.replace("|", ",note|", 1)), discount=0.9)
    assert mdp.assumptions == [
        "'broken' has no rows, so it ends the process at no cost.",
        "The start is uniform over 3 states.",
        "Columns left out: 'note'.",
    ]
    bm.solve(dataclasses.replace(mdp, discount=0.5)).save(saved := tmp_path / "best.bellmark")
    assert " ".join(mdp.assumptions) in repr(bm.load(saved))
    with pytest.raises(bm.ModelError, match=r"no rows for 'broken'.*terminal="):
        bm.solve(mdp, criterion="average")
    with pytest.raises(bm.ModelError, match="no rows for 'broken'"):
        bm.read_model(path, terminal=[])
    stated = bm.read_model(path, start="new", terminal=["broken"])
    assert bm.solve(stated, criterion="average").value == pytest.approx(0, abs=1e-6)
    assert len(stated.assumptions) == 1


@pytest.mark.parametrize(
    "text",
    [
        "state,reward|on,1",
        "action,state,reward|run,on,1|rest,on,0",
        "state,run,rest|on,1,0",
        "s,a,sp,r|on,run,on,1",
    ],
)
def test_rewards_may_be_in_a_second_table(file, text):
    moves = file("state,action,next_state,probability|on,run,on,1|on,rest,on,1")
    assert value(bm.read_model, moves, rewards=file(text, "pay.csv")) == pytest.approx(10)
    assert value(bm.read_model, moves, costs={"on": 1}) == pytest.approx(-10)
    with pytest.raises(bm.ModelError, match="has no state 'of'"):
        bm.read_model(
            moves, rewards=file(text.replace("|on", "|of").replace(",on", ",of"), "pay.csv")
        )
    with pytest.raises(bm.ModelError, match="rewards="):
        bm.read_model(moves)


def test_rows_records_and_episodes_are_logs(file):
    rows = [(0, 0, -1.0, 1, False), (1, 0, 10.0, 2, True)]
    step = collections.namedtuple("step", "state action reward next_state done")
    records = [step(*row)._asdict() for row in rows]
    episode = types.SimpleNamespace(
        observations=np.arange(3),
        actions=np.zeros(2, int),
        rewards=np.array([-1.0, 10]),
        terminations=np.array([False, True]),
        truncations=np.zeros(2, bool),
    )
    for log in (
        rows,
        iter(rows),
        np.array(rows),
        [step._fields, *rows],
        [step(*row) for row in rows],
        pd.DataFrame(records).set_index(["state", "action"]),
        file(json.dumps(records), "log.json"),
        file("|".join(map(json.dumps, records)), "log.jsonl"),
        file(pd.DataFrame(records).to_json(), "columns.json"),
        types.SimpleNamespace(iterate_episodes=lambda: iter([episode])),
    ):
        assert value(bm.estimate, log, start=0) == pytest.approx(8)


def test_a_bare_table_of_gymnasiums_is_a_model(file):
    table = {0: {0: [(1.0, 1, 2.0, True)]}, 1: {0: [(1.0, 1, 0.0, True)]}}
    assert value(bm.MDP.from_gymnasium, table) == value(bm.read_model, table) == 2
    assert value(bm.read_model, file(json.dumps(table), "P.json")) == 2


def test_a_dict_is_one_state_whatever_the_order_of_its_fields():
    step = {"state": {"x": 0, "y": 1}, "action": 0, "reward": 1, "next_state": {"y": 1, "x": 0}}
    assert list(bm.estimate([step], discount=0.9).states) == [(0, 1)]


def test_a_row_of_nan_is_refused_with_the_way_to_mark_it_unavailable():
    moves = np.array([[[1, 0], [0, 1]], [[0, 1], [np.nan, np.nan]]])
    with pytest.raises(bm.ModelError, match=r"state 1, action 1: .*a row of zeros"):
        bm.MDP.from_arrays(moves, [[1, 3], [0, 0]], "sas", discount=0.9)
    mdp = bm.MDP.from_arrays(np.nan_to_num(moves), [[1, 3], [0, 0]], "sas", discount=0.9)
    assert np.asarray(bm.solve(mdp).values) == pytest.approx([10, 0])


def test_a_policy_may_be_a_dict_by_state(file):
    for policy in {"s": "l", "t": "r"}, {"u": {"l": 3, "r": 2}, "t": {"r": 5}}:
        for source in policy, file(json.dumps(policy), "policy.json"):
            assert bm.read_policy(source) == dict(zip(policy, "lr", strict=True))


def test_a_policy_says_what_was_left_out_and_assumed(file):
    mdp = bm.read_model(file(TWO_ROOMS), discount=0.9)
    for model in mdp, None:
        assert bm.read_policy(file("state,0,1,note|0,3,2,x|1,2,3,"), model).assumptions == [
            "Columns of the policy left out: 'note'.",
            "The policy takes the action with the highest number in each row.",
        ]


@pytest.mark.parametrize(
    "text",
    [
        "state,best action,value|0,0,10|1,0,10",
        "State,Optimal_Action|1,0|0,0",
        ",policy|1,0|0,0",
        "state,action_0,action_1|0,10,9|1,10,9",
        "state,Q(1),Q(0)|0,-2,-1|1,,3",
        "state,0,1|0,1,0|1,1,0",
        "state,action,value|0,1,9|0,0,10|1,0,10|1,1,9",
        "state,action,cost|0,1,10|0,0,9|1,0,9|1,1,10",
        "step,state,action|1,0,0|1,1,0|2,0,0|2,1,0",
    ],
)
def test_ordinary_policies_are_read(file, text):
    mdp = bm.read_model(file(TWO_ROOMS), discount=0.9)
    assert bm.grade(mdp, bm.read_policy(file(text), mdp)).gap == pytest.approx(0, abs=1e-7)


def test_a_policy_that_varies_with_another_column_is_no_q_table(file):
    path = file("season,state,action,value|wet,0,stay,1|dry,0,go,2")
    with pytest.raises(bm.ModelError, match=r'also on line 2.*"state": \["state", "season"\]'):
        bm.read_policy(path)
    assert bm.read_policy(path, columns={"season": None}) == {0: "go"}


def test_a_wide_table_whose_rows_sum_to_one_holds_probabilities(file):
    assert bm.read_policy(file("state,0,1|a,0.25,0.75")) == {"a": {0: 0.25, 1: 0.75}}
    assert bm.read_policy(file("state,0,1|a,25,75|b,0,100"))["a"] == {0: 0.25, 1: 0.75}
    assert bm.read_policy(file("state,q_0,q_1|a,0.25,0.75")) == {"a": 1}
    assert bm.read_policy(file("x,l,r|a,2,1"), columns={"state": "x", "cost": ["l", "r"]}) == {
        "a": "r"
    }


def test_a_pandas_policy_goes_by_its_labels(file):
    mdp = bm.read_model(file(f"{MODEL}|a,x,a,1,1|a,y,a,1,0|b,x,b,1,0|b,y,b,1,1"), discount=0.9)
    series = pd.Series({"b": "y", "a": "x"})
    frame = pd.DataFrame({"y": [1, 0], "x": [0, 1]}, index=["b", "a"])
    for policy in (
        series,
        frame,
        bm.read_policy(series),
        bm.read_policy(3 * frame, mdp),
        bm.read_policy(3 * np.eye(2), mdp),
    ):
        assert bm.evaluate(mdp, policy).value == pytest.approx(10)


def test_pandas_matrices_go_by_their_labels():
    chain = pd.crosstab(pd.Series(list("abc")), pd.Series(list("bcd")), normalize="index")
    mdp = bm.MDP.from_arrays([chain], pd.Series({"c": 1, "a": 0, "b": 0}), "ass", discount=0.9)
    assert dict(bm.solve(mdp).values) == pytest.approx({"a": 0.81, "b": 0.9, "c": 1, "d": 0})
    with pytest.raises(bm.ModelError, match="cannot go by position"):
        bm.MDP.from_arrays([chain], [0, 0, 1], "ass", discount=0.9)
    rows = pd.DataFrame({1: [1, 1], 0: [0, 0]})
    assert bm.MDP.from_pairs(rows, [1, 0], [0, 1], discount=0.9).outcomes(0, 0) == [(1, 1, 1)]


def test_a_policy_may_be_silent_where_the_choice_cannot_matter(file):
    mdp = bm.read_model(file(f"{MODEL}|0,0,1,1,1|0,1,1,1,2|1,0,1,1,0|1,1,1,1,0"), start=0)
    for policy in [[0, 1], [0, 0]], {0: 1}, {0: {1: 1}, 1: {0: 0, 1: 0}}:
        assert bm.evaluate(mdp, policy).value == pytest.approx(2)
    with pytest.raises(bm.ModelError, match="no action for state 0"):
        bm.evaluate(mdp, [[0, 0], [1, 0]])


@pytest.mark.parametrize("layout", ["S . .\n. # G", ["S . .", ". # G"], "S . ./. # G", "S.. .#G"])
def test_a_map_may_have_spaces_between_its_cells(layout):
    assert set(bm.problems.gridworld(layout).states) == {(0, 0), (0, 1), (0, 2), (1, 0), (1, 2)}
