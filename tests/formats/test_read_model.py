import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import bellmark as bm
from bellmark.formats.kinds import format as file_format
from bellmark.formats.reading import numbering

CLEAN = """\
state,action,next_state,probability,reward
neuf,laisser,neuf,0.75,1200.5
neuf,laisser,usé,0.25,1200.5
usé,laisser,usé,0.5,40
usé,laisser,NA,0.5,-40
usé,réparer,neuf,1,-1500
"""
OUTCOMES = {
    ("neuf", "laisser"): [(0.75, "neuf", 1200.5), (0.25, "usé", 1200.5)],
    ("usé", "laisser"): [(0.5, "usé", 40), (0.5, "NA", -40)],
    ("usé", "réparer"): [(1, "neuf", -1500)],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, *ROWS = CLEAN.splitlines()


def lines(*rows):
    return "\n".join(rows) + "\n"


def outcomes(mdp):
    return {(s, a): mdp.outcomes(s, a) for s in mdp.states for a in mdp.actions(s)}


@pytest.fixture(params=["small", "large"])
def read(request, tmp_path, monkeypatch):
    """Reads text as a short file, and as one that goes on beyond its head."""

    def read(text, stored="utf-8", **options):
        data = text.encode(stored)
        (path := tmp_path / "model [1].csv").write_bytes(data)
        if request.param == "large":
            monkeypatch.setattr(file_format, "HEAD", len(data) * 3 // 4)
        return bm.read_model(path, discount=0.9, **options)

    return read


FORMS = {
    "clean": CLEAN,
    "craam": lines("idstatefrom,idaction,idstateto,probability,reward", *ROWS),
    "short": lines("s,a,sp,p,r", *ROWS),
    "spelled": lines(" State,ACTION , Next State,Probability,Reward (€)", *ROWS),
    "reordered": lines(*(",".join(row.split(",")[::-1]) for row in CLEAN.splitlines())),
    "extra columns": lines(f",{HEADER},note,r", *(f'7,{row},"a, b",x' for row in ROWS)),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "thousands": EUROPEAN.replace("1200", "1.200").replace("1500", "1.500"),
    "spaced thousands": EUROPEAN.replace("1200,5", "1\xa0200,50 €"),
    "currency": CLEAN.replace("1200.5", '"$1,200.50"').replace("-1500", '"($1,500)"'),
    "fractions": CLEAN.replace("0.75", "3/4").replace("0.25", "25%").replace("0.5,", "50 %,"),
    "title": lines("Machine, by week", "", 'a "draft"', HEADER, *ROWS),
    "separator hint": "sep=;\n" + EUROPEAN,
    "empty rows": lines(HEADER, "", ROWS[0], ",,,,", "  ", *ROWS[1:], "", "# the end"),
    "stray spaces": CLEAN.replace(",", " , "),
    "spaced quotes": lines(*('"' + row.replace(",", '", "') + '"' for row in CLEAN.splitlines())),
    "trailing commas": lines(HEADER, *(f"{row},," for row in ROWS)),
    "units": lines(HEADER, ",,,%,EUR", *ROWS),
    "wide digits": CLEAN.replace("0.75", "\uff10\uff0e\uff17\uff15"),
    "code fence": lines("```csv", HEADER, *ROWS, "```"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "loose accents": CLEAN.replace("é", "e\u0301", 1),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "padded blank row": lines(HEADER, ROWS[0], ' , ,"",\t, ', *ROWS[1:]),
    "spaces round quotes": lines(f"{HEADER},note", *(f'{row}, "a, ""b""" ' for row in ROWS)),
    "no last newline": CLEAN.rstrip(),
    "shuffled": lines(HEADER, *(ROWS[i] for i in (2, 0, 4, 3, 1))),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_files_model(read, form):
    mdp = read(FORMS[form])
    assert outcomes(mdp) == OUTCOMES
    assert mdp.actions("NA") == []


@pytest.mark.parametrize("stored", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_are_recognised(read, stored):
    assert outcomes(read(EUROPEAN, stored)) == OUTCOMES


def test_another_encoding_can_be_named(read):
    assert outcomes(read(CLEAN, "mac_roman", encoding="mac_roman")) == OUTCOMES
    with pytest.raises(bm.ModelError, match="not ascii text"):
        read(CLEAN, encoding="ascii")
    with pytest.raises(bm.SettingError, match="no text encoding"):
        read(CLEAN, encoding="klingon")


@pytest.mark.parametrize(
    ("ids", "labels"),
    [
        ("0 1 2", [0, 1, 2]),
        ("3 1 2", [1, 2, 3]),
        ("10 0 500", [0, 10, 500]),
        ("-1 10000000000000 7", [-1, 7, 10**13]),
        ("7 007 +7", [7, "007", "+7"]),
        ("NA None nan", ["NA", "None", "nan"]),
        ("1.0e+00 1.50 2E-01", [1, 1.5, 0.2]),
        ("1.1 1.9 1.10", [1.1, 1.9, "1.10"]),
    ],
)
def test_ids_are_labels(read, ids, labels):
    a, b, c = ids.split()
    mdp = read(lines("s,a,sp,p,r", f"{a},1,{b},1,0", f"{b},1,{c},1,0", f"{b},5,{a},1,0"))
    assert list(mdp.states) == labels
    assert sorted(len(mdp.actions(state)) for state in labels) == [0, 1, 2]


def test_a_late_label_or_fraction_in_a_long_file_is_read_as_an_early_one(tmp_path):
    rows = [f"{state},0,{state + 1},1,0.5" for state in range(30_000)]
    for last, label, reward in ("007,0,7,1,0", "007", 0), ("né,0,7,1,1/4", "né", 0.25):
        (path := tmp_path / "long.csv").write_text(lines("s,a,sp,p,r", *rows, last), "cp1252")
        mdp = bm.read_model(path, discount=1)
        assert (mdp.outcomes(label, 0), mdp.outcomes(7, 0)) == ([(1, 7, reward)], [(1, 8, 0.5)])


def test_an_encoding_that_shows_only_beyond_the_head_must_be_named(tmp_path, monkeypatch):
    text = lines("s,a,sp,p,r", *(f"{state},0,0,1,0" for state in range(20)), "né,0,0,1,0")
    (path := tmp_path / "long.csv").write_text(text, "cp1252")
    monkeypatch.setattr(file_format, "HEAD", 100)
    with pytest.raises(bm.ModelError, match="encoding='cp1252'"):
        bm.read_model(path)
    assert "né" in bm.read_model(path, encoding="cp1252").states


@pytest.mark.parametrize("collide", [False, True])
def test_many_words_are_numbered_as_few_are(monkeypatch, collide):
    drawn = np.random.default_rng(0).integers(600, size=(2, 1000))
    columns = [pl.Series([f"word {number}" for number in row]) for row in drawn]
    monkeypatch.setattr(numbering, "WORTH_COMPILING", 0)
    if collide:
        monkeypatch.setattr(pl.Expr, "hash", lambda cell: cell.str.len_bytes().cast(pl.UInt64))
    labels, codes = numbering.of_columns(columns, verbatim=False)
    assert list(labels) == list(dict.fromkeys([*columns[0], *columns[1]]))
    assert [[labels[at] for at in each] for each in codes] == [list(c) for c in columns]


def test_one_of_several_packed_models_is_picked(read):
    packed = lines("s,a,sp,idoutcome,p,r", "0,0,1,0,1,5", "0,0,2,1,1,6")
    assert outcomes(read(packed, outcome=1)) == {(0, 0): [(1, 2, 6)]}
    for options in {}, {"outcome": 2}:
        with pytest.raises(bm.ModelError, match=r"holds 2 models.*\[0, 1\] with outcome="):
            read(packed, **options)
    with pytest.raises(bm.ModelError, match="no idoutcome"):
        read(CLEAN, outcome=0)


def test_a_flag_ends_the_return(read):
    mdp = read(lines("s,a,sp,p,r,done", "0,0,0,0.5,1,FALSE", "0,0,0,0.5,1,True"))
    assert mdp.outcomes(0, 0) == [(0.5, 0, 1), (0.5, "terminated", 1)]


def test_a_number_that_can_be_read_in_two_ways_is_not_guessed(read):
    text = lines("s;a;sp;p;r", "0;0;1;1;1.234")
    with pytest.raises(bm.ModelError, match=r"line 2, column 'r': '1\.234'.*decimal="):
        read(text)
    assert read(text, decimal=",").transitions.reward == 1234
    assert read(text, decimal=".").transitions.reward == 1.234
    assert read(text.replace(";", ",")).transitions.reward == 1.234
    with pytest.raises(bm.ModelError, match="two ways"):
        read(lines("s,a,sp,p,r", '0,0,1,1,"1,234"'))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (CLEAN.replace("0.25", "often"), "line 3, column 'probability': 'often' is not a"),
        ("Title\n\n" + CLEAN.replace("-40", "nan"), "line 7, column 'reward': .*not a finite"),
        (CLEAN.replace("0.25", "1/0"), "line 3, column 'probability'"),
        (CLEAN.replace("0.25", "1 1/4"), "line 3, column 'probability'"),
        (CLEAN.replace("0.25", "-0.25"), "line 3, .*state 'neuf', action 'laisser' .* -0.25"),
        (CLEAN.replace("0.25", "0.249"), "csv: state 'neuf', action 'laisser': .* 0.999"),
        (CLEAN.replace("\nusé,réparer", "\n\n,réparer"), "line 7, column 'state': .* empty"),
        (CLEAN.replace("réparer", " "), "line 6, column 'action': .* empty"),
        (CLEAN.replace(",-1500", ""), "line 6, column 'reward': .* empty"),
        (CLEAN.replace("-1500", "-1500,5"), "line 6: the row has more cells"),
        (CLEAN.replace("1200.5", "1200,5"), "line 2: the row has more cells"),
        (CLEAN.replace("reward", "gain"), "no column for reward; found 'state'.*'gain'.*columns="),
        (lines(f"{HEADER},Reward", *ROWS), "'reward' and 'Reward' both mean reward"),
        (lines(f"{HEADER},note", *ROWS[:3], f'{ROWS[3]},"oh', ROWS[4]), "line 5: a quote"),
        (lines(f"{HEADER},note", ROWS[0], f'{ROWS[1]},"5 pipe', *ROWS[2:]), "line 3: a quote"),
        (lines(f"{HEADER},note", f'{ROWS[0]},"two', 'lines"', "a,b,c,1,x"), "line 4, column 'rew"),
        (lines(*ROWS), "no column for state"),
        (lines(HEADER), "no rows"),
        (" ", "found nothing"),
    ],
)
def test_faults_are_named_by_line_and_column(read, text, fault):
    with pytest.raises(bm.ModelError, match=fault):
        read(text)


def test_a_successor_in_the_wrong_case_is_pointed_out(read):
    with pytest.warns(UserWarning, match="'neuf' and 'Neuf' are read as two labels"):
        read(CLEAN.replace("réparer,neuf", "réparer,Neuf"))


@pytest.mark.parametrize(
    "data", [b"PK\3\4junk", b"PAR1junk", b"\xd0\xcf\x11\xe0", bytes(range(256))]
)
def test_foreign_files_are_refused(tmp_path, data):
    (path := tmp_path / "model.csv").write_bytes(data)
    with pytest.raises(bm.ModelError, match=r"model\.csv"):
        bm.read_model(path, discount=1)


def test_a_missing_file_is_named():
    with pytest.raises(bm.ModelError, match=r"cannot read nowhere\.csv"):
        bm.read_model("nowhere.csv", discount=1)


def test_data_frames_keep_their_own_labels():
    frame = pl.read_csv(CLEAN.encode())
    columns = frame.to_dict(as_series=False)
    for given in frame, frame.lazy(), columns, pd.DataFrame(columns):
        assert outcomes(bm.read_model(given, discount=1)) == OUTCOMES
    columns = {
        "s": [(0, "a"), "7"],
        "a": ["1", "1"],
        "sp": ["7", 7],
        "p": np.ones(2),
        "r": [1, 2.5],
    }
    mdp = bm.read_model(pd.DataFrame(columns), discount=1)
    assert outcomes(mdp) == {((0, "a"), "1"): [(1, "7", 1)], ("7", "1"): [(1, 7, 2.5)]}
    with pytest.raises(bm.ModelError, match=r"row 1 .*column 'sp': the cell is empty"):
        bm.read_model(pd.DataFrame(columns | {"sp": [1, np.nan]}), discount=1)


def test_a_workbook_is_searched_for_its_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Model")
    for row in ["Title"], [], HEADER.split(","), [1, "go", "2", "1/3", 1.234], []:
        sheet.append([None, *row])
    sheet.append([None, "1", "go ", 1, 2 / 3, "0,5"])
    book.save(path := tmp_path / "model.xlsx")
    expected = {(1, "go"): [(pytest.approx(1 / 3), 2, 1.234), (pytest.approx(2 / 3), 1, 0.5)]}
    assert outcomes(bm.read_model(path, discount=1)) == expected

    book.copy_worksheet(sheet)["E6"] = "often"
    book.save(path)
    with pytest.raises(bm.ModelError, match="pick one with sheet="):
        bm.read_model(path, discount=1)
    with pytest.raises(bm.ModelError, match="'Model Copy', row 6, column 'probability'"):
        bm.read_model(path, discount=1, sheet="Model Copy")


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install .*\[xlsx\]"):
        bm.problems.forest().save(tmp_path / "forest.xlsx")
    assert not list(tmp_path.iterdir())


def test_merged_cells_hold_for_each_of_their_rows(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in CLEAN.replace("action", "Decision").splitlines():
        sheet.append(row.split(","))
    for span in "A2:A3", "B2:B3", "E2:E3", "A4:A6", "B4:B5":
        sheet.merge_cells(span)
    book.save(tmp_path / "merged.xlsx")
    assert outcomes(bm.read_model(tmp_path / "merged.xlsx", discount=0.9)) == OUTCOMES


@pytest.mark.parametrize("slip", ["nuef", "nef", "neeuf"])
def test_a_mistyped_next_state_is_not_quietly_an_end(read, slip):
    with pytest.warns(UserWarning, match=f"'{slip}' has no rows.*typo for 'neuf'"):
        read(CLEAN.replace("réparer,neuf", f"réparer,{slip}"))


def test_a_list_of_dicts_is_a_table():
    rows = pl.read_csv(CLEAN.encode()).to_dicts()
    assert outcomes(bm.read_model(rows, discount=0.9)) == OUTCOMES


@pytest.mark.parametrize("label", ['5" pipe', 'pipe 5"', 'a 5" by 7" card'])
def test_a_typed_inch_mark_is_text(tmp_path, label):
    path = tmp_path / "typed.csv"
    path.write_text(CLEAN.replace("usé", label).replace("laisser", '"wait, see"'), "utf-8")
    mdp = bm.read_model(path, discount=0.9)
    assert mdp.outcomes("neuf", "wait, see")[1] == (0.25, label, 1200.5)
