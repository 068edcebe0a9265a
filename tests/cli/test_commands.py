import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from mato.cli.terminal import plain

QUICK = ("--target", "churned", "--models", "logistic")
EVALUATE = ("evaluate", "past.mato", "new.csv")


@pytest.fixture
def trained(command, customers):
    customers(300, seed=1).write_csv("past.csv")
    customers(50, seed=2, first=12).write_csv("new.csv")
    return command("train", "past.csv", *QUICK)


def test_two_months_of_calls(command, customers):
    customers(800, seed=1).write_csv("january.csv")
    february, march = customers(600, seed=2, first=1001), customers(3000, seed=3, first=2001)
    february.drop("churned").write_csv("february.csv")
    february.select("customer_id").head(50).write_csv("do_not_call.csv")

    command(
        "train",
        "january.csv",
        *QUICK,
        "--drop",
        "last_note",
        "-o",
        "first.mato",
        "--predictions",
        "held.csv",
    )
    assert pl.read_csv("held.csv").height == 800
    eligible = ("--where", "age >= 25", "--exclude", "do_not_call.csv", "--on", "customer_id")
    listed = command(
        "rank", "first.mato", "february.csv", "--top", 100, *eligible, "-o", "calls.xlsx"
    )
    assert "Expect about" in listed.err
    header, *calls = openpyxl.load_workbook("calls.xlsx").active.values
    column = {name: [row[at] for row in calls] for at, name in enumerate(header)}
    assert column["rank"] == list(range(1, 101))
    assert min(column["age"]) >= 25
    assert min(column["customer_id"]) > "01050"
    assert column["signed_up"][0].year > 2000

    february.select("customer_id", "churned").reverse().write_csv("outcomes.csv")
    late = ("--outcomes", "outcomes.csv", "--on", "customer_id")
    checked = command(
        "evaluate",
        "first.mato",
        "february.csv",
        *late,
        "--top",
        100,
        "--report",
        "check.html",
        "--json",
    )
    top = json.loads(checked.out)["top"]
    everyone = pl.read_csv(command("rank", "first.mato", "february.csv", "--top", 100).out.encode())
    hits = everyone.join(pl.read_csv("outcomes.csv"), on="customer_id")["churned"].eq("yes").sum()
    assert top["hits"] == hits > 1.5 * top["random_hits"]
    assert top["estimated_hits"] == pytest.approx(hits, abs=15)
    assert Path("check.html").stat().st_size > 10_000

    february.write_csv("february_known.csv")
    march.write_csv("march.csv")
    command("train", "january.csv", "february_known.csv", *QUICK, "-o", "second.mato")
    compared = json.loads(
        command("evaluate", "second.mato", "march.csv", "--against", "first.mato", "--json").out
    )
    assert compared["against"]["differences"]["log_loss"]["high"] < 0


def test_train_writes_beside_the_user_and_keeps_the_earlier_model(command, trained):
    assert "positive class 'yes'" in trained.out
    first = Path("past.mato").read_bytes()
    facts = json.loads(command("train", "past.csv", *QUICK, "--seed", 1, "--json").out)
    assert Path("past.1.mato").read_bytes() == first != Path("past.mato").read_bytes()
    assert Path("past.mato.html").exists()
    assert (facts["task"], facts["positive"], facts["rows"]) == ("binary", "yes", 300)
    assert {"log_loss", "accuracy", "average_precision", "roc_auc"} <= set(facts["scores"])
    assert all(s["low"] <= s["value"] <= s["high"] for s in facts["scores"].values())
    assert [entry["model"] for entry in facts["leaderboard"]] == ["logistic", "baseline"]
    assert json.loads(command("inspect", "past.mato", "--json").out)["scores"] == facts["scores"]


def test_predict_gives_the_cells_as_typed_then_the_prediction(command, trained):
    lines = command("predict", "past.mato", "new.csv").out.splitlines()
    typed = Path("new.csv").read_text(encoding="utf-8").splitlines()
    assert lines[0] == typed[0] + ",prediction,p_no,p_yes"
    assert lines[1].startswith("00012,")
    assert all(line.startswith(row + ",") for line, row in zip(lines, typed, strict=True))
    command("predict", "past.mato", "new.csv", "-o", "out.csv")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfcustomer_id")


def test_kinds_and_stand_ins_can_be_overridden(command, trained):
    words = ("--kind", "support*=category", "--missing", "age=19", "--json")
    columns = {
        c["name"]: c for c in json.loads(command("inspect", "past.csv", *words).out)["columns"]
    }
    assert (columns["support_calls"]["kind"], columns["age"]["min"]) == ("category", 20)
    assert "signed_up" in command("inspect", "past.csv").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("train", "past.csv", "--target", "churnd"), "Did you mean 'churned'"),
        (("train", "pats.csv", "--target", "churned"), "Did you mean 'past.csv'"),
        (("train", "past.csv", *QUICK, "-o", "past.csv"), "never writes over"),
        (("train", "past.csv", *QUICK, "-o", "a", "--report", "a"), "same name"),
        (("train", "past.csv", *QUICK, "--kind", "age"), "COL=KIND"),
        (("predict", "past.mato", "new.csv", "-o", "new.csv"), "never writes over"),
        (("predict", "past.mato", "new.csv", "-o", "out.pdf"), "which format"),
        (("predict", "new.csv", "past.mato"), "not a mato model"),
        (("rank", "past.mato", "new.csv", "--exclude", "past.csv"), "needs --on"),
        (
            (
                "rank",
                "past.mato",
                "new.csv",
                "--exclude",
                "past.csv",
                "--on",
                "customer_id",
                "-o",
                "past.csv",
            ),
            "never writes over",
        ),
        (("evaluate", "past.mato", "new.csv", "--report", "past.mato"), "never writes over"),
        (("train", "pas*.csv", *QUICK, "-o", "past.csv"), "never writes over"),
        (("diagnose", "pas?.csv", *QUICK, "--report", "past.csv"), "never writes over"),
        (("pca", "*.csv", "--save", "new.csv"), "never writes over"),
        ((*EVALUATE, "--outcomes", "past.csv", "--report", "past.csv"), "never writes over"),
        ((*EVALUATE, "--against", "past.mato.html", "--report", "past.mato.html"), "never writes"),
        (("rank", "past.mato"), "Missing argument"),
    ],
)
def test_bad_usage_exits_2_with_the_remedy_and_loses_nothing(command, trained, words, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    printed = command(*words, exits=2)
    assert message in printed.err
    assert not printed.out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_hostile_text_stays_text(command, customers):
    hostile = {"basic": "=1+1", "standard": "[bold]x[/]\x1b[2J"}
    table = customers(200, seed=1).with_columns(pl.col("plan").replace(hostile))
    table.rename({"contract": "@SUM(A1)"}).write_csv("odd.csv")
    shown = command("inspect", "odd.csv").out
    assert "[bold]x[/]" in shown
    assert "\x1b" not in shown
    command("train", "odd.csv", *QUICK)
    command("rank", "odd.mato", "odd.csv", "-o", "out.csv")
    cells = pl.read_csv("out.csv", has_header=False, infer_schema=False).to_numpy().ravel()
    assert "'=1+1" in cells
    assert not any(cell[0] in "=@" for cell in cells if cell)
    assert plain("a\x1b]0;x\x07\u202e") == "a\\x1b]0;x\\x07\\u202e"


def test_standard_input_goes_in_and_a_closed_pipe_ends_quietly(command, trained, customers):
    customers(20_000, seed=2).write_csv("many.csv")
    with open("many.csv", "rb") as rows:
        words = [sys.executable, "-m", "mato", "predict", "past.mato", "-"]
        process = subprocess.Popen(
            words, stdin=rows, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
    assert process.stdout.readline().startswith(b"customer_id,")
    process.stdout.close()
    assert [line for line in process.stderr if b"Compiling" not in line] == []
    assert process.wait() == 0


def test_help_imports_nothing_heavy():
    program = "import sys, mato.cli.main; assert not {'numpy', 'polars', 'rich'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
