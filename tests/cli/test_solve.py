from pathlib import Path

import pytest


def test_json_holds_the_value_and_its_bound(answer):
    found = answer("solve lawn-darts")
    assert found["value"] == pytest.approx(0.917818506, abs=1e-9)
    assert found["error_bound"] < 1e-9


def test_the_table_is_in_the_problems_own_words(bellmark):
    lines = bellmark("solve egg-drop --set floors=100").stdout.splitlines()
    assert "The best policy expects 10.3 drops." in lines
    assert "(2, 100) 13, 14 10.3" in [" ".join(line.split()) for line in lines]


def test_a_table_is_solved_and_its_policy_written_and_graded(bellmark, answer, machine):
    assert answer("solve machine.csv --discount 0.5 --set start=new")["value"] == pytest.approx(8)
    bellmark("solve machine.csv --discount 0.5 --out policy.csv")
    assert answer("grade machine.csv policy.csv --discount 0.5")["gap"] == pytest.approx(0)

    Path("idle.csv").write_text("state,action\nnew,run\nworn,run\n")
    graded = answer("grade machine.csv idle.csv --discount 0.5 --set start=new")
    assert (graded["value"], graded["gap"]) == pytest.approx((6, 2))


def test_a_saved_solution_is_a_problem_too(bellmark, answer):
    bellmark("solve forest --save forest.bellmark")
    assert answer("solve forest.bellmark")["value"] == answer("solve forest")["value"]


def test_criteria_and_horizons_reach_the_solver(answer):
    assert answer("solve egg-drop --criterion worst-case")["value"] == -7
    lake = answer("solve gym:FrozenLake-v1 --discount 1 --horizon 100")
    assert lake["value"] == pytest.approx(0.744190, abs=1e-6)


def test_a_temperature_gives_each_actions_chance(bellmark, machine):
    said = " ".join(bellmark("solve machine.csv --discount 0 --temperature 1").stdout.split())
    assert "worn run (50%), mend (50%) 0.6931472" in said


def test_an_environment_says_that_its_step_limit_is_left_out(bellmark):
    said = " ".join(bellmark("solve gym:Taxi-v4").stdout.split())
    assert "a return of 6.327464" in said
    assert "no step limit" in said


def test_a_script_gives_a_model_or_a_function_and_cannot_spoil_the_json(answer):
    Path("model.py").write_text(
        "import bellmark as bm\n"
        "print('hello')\n"
        "def loop(pay=1, discount=0.5):\n"
        "    step = lambda s, a: [(1, 0, pay)]\n"
        "    return bm.MDP.from_function(step, start=0, actions=[0], discount=discount)\n"
        "losing = loop(-1, 1)\n"
    )
    assert answer("solve model.py:loop --set pay=3/2 --discount 0.9")["value"] == pytest.approx(15)
    assert answer("solve model.py:losing")["value"] == "-inf"
    assert answer("solve model.py:losing --discount 0.5")["value"] == pytest.approx(-2)


def test_users_text_stays_text_in_the_terminal(bellmark):
    rows = ["state,action,next_state,probability,reward", "[bold],[/x]:smile:,end,1,1"]
    Path("[red].csv").write_text("\n".join([*rows, "\x1b[2Jwipe,<script>$x_{,end,1,1"]))
    said = bellmark("solve [red].csv --discount 1").stdout
    for text in "[red].csv", "[bold]", "[/x]:smile:", "<script>$x_{", r"\x1b[2Jwipe":
        assert text in said
    assert "\x1b" not in said


def test_a_warning_is_one_plain_line(bellmark):
    result = bellmark("solve forest --tolerance 0")
    assert "warning: the value of state 0 is proven only to within" in result.stderr
    assert "Not converged" in result.stdout


def test_a_log_gives_an_estimate_that_says_so(bellmark, answer):
    Path("steps.csv").write_text("s,a,r,sp\n" + "0,go,0,0\n0,go,2,0\n" * 50)
    assert "log:steps.csv" in bellmark("solve steps.csv --discount 0.5", code=2).stderr
    found = answer("solve log:steps.csv --discount 0.5")
    assert found["interval"][0] < found["value"] == pytest.approx(2)
    assert found["interval"][1] > 2
    assert "The model is estimated" in bellmark("solve log:steps.csv --discount 0.5").stdout


def test_columns_are_named_and_costs_shown_with_what_was_assumed(bellmark, answer):
    Path("costs.csv").write_text("was,a,is,p,cost\nup,run,down,1,0\ndown,mend,up,1,6\n")
    refusal = bellmark("solve costs.csv --criterion average", code=2).stderr
    assert """--set columns='{"state": "was", "next_state": "is"}'""" in refusal
    named = "--set", "columns={state: was, next_state: 'is'}"
    found = answer("solve costs.csv --criterion average", *named)
    assert found["cost"] == pytest.approx(3)
    assert found["assumptions"] == ["The start is uniform over 2 states."]

    Path("rule.csv").write_text("state,do\nup,run\ndown,mend\n")
    line = "grade costs.csv rule.csv --discount 0.5"
    assert "--policy-columns" in bellmark(line, *named, code=2).stderr
    assert answer(line, *named, "--policy-columns", "{action: do}")["gap"] == pytest.approx(0)
