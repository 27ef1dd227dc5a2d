"""What the examples share: their options, their tables and their pictures."""

import argparse
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

parser = argparse.ArgumentParser()
parser.add_argument("--quick", action="store_true", help="short runs and few seeds")
parser.add_argument("--out", type=Path, default=Path("pictures"), help="the folder for pictures")


def show(title, table):
    """Print a data frame whole."""
    style = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True}
    sizes = {"tbl_rows": -1, "tbl_cols": -1, "tbl_width_chars": 140, "fmt_str_lengths": 60}
    with pl.Config(tbl_formatting="ASCII_MARKDOWN", **style, **sizes):
        print(f"\n{title}\n\n{table.with_columns(pl.col(pl.Float64).round(9).round_sig_figs(3))}")


@contextmanager
def picture(path, columns, rows=1):
    """Give axes to draw on, and save them afterwards."""
    figure = Figure(figsize=(max(5.2 * columns, 7), 4 * rows), layout="constrained")
    yield figure.subplots(rows, columns)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=80)
