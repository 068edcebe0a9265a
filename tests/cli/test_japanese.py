"""The terminal speaks Japanese under `--lang ja`, or where the column names are Japanese."""

import json
import re
from pathlib import Path

import pytest

import mato
from mato.core import progress
from mato.core.messages import japanese

NAMES = {"age": "年齢", "monthly_fee": "月額", "support_calls": "問い合わせ", "churned": "解約"}
TRAIN = ("train", "rows.csv", "--target", "解約", "--models", "logistic", "--effort", "quick")


@pytest.fixture
def rows(command, customers):
    table = customers(300, seed=1).select(*NAMES)
    table.write_csv("english.csv")
    table.rename(NAMES).write_csv("rows.csv")


def english_in(printed):
    """Two English words in a row, outside the commands that a message quotes."""
    text = re.sub(r"`.*?`|--?[a-z-]+( [a-z]+)?|rows\.\S+", "", printed.out + printed.err)
    return re.findall(r"\b[A-Za-z][a-z]+ [a-z]{2,}\b", text)


def test_japanese_columns_make_every_summary_japanese(rows, command):
    for words, heading in (
        (("inspect", "rows.csv"), "欠損"),
        (TRAIN, "ベースライン"),
        (("inspect", "rows.mato"), "対数オッズ"),
        (("predict", "rows.mato", "rows.csv", "-o", "out.csv"), "300 行を書き出しました"),
        (("rank", "rows.mato", "rows.csv", "--top", 5, "-o", "out.csv"), "書き出しました"),
        (("evaluate", "rows.mato", "rows.csv"), "的中"),
        (("diagnose", *TRAIN[1:6], "--resamples", 3), "バリアンス"),
        (("cluster", "rows.csv", "--describe", "解約", "-o", "out.csv"), "クラスター"),
        (("pca", "rows.csv", "-o", "out.csv"), "寄与率"),
    ):
        printed = command(*words)
        assert heading in printed.out + printed.err and not english_in(printed), words


def test_json_keeps_its_keys_and_fixed_words(rows, command):
    facts = json.loads(command(*TRAIN, "--json").out)
    assert (facts["task"], facts["columns"][0]["kind"]) == ("binary", "number")
    assert "log_loss" in facts["scores"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("train rows.csv --target x", "エラー: rows.csv に列「x」がありません。この表の列は"),
        ("train rows.csv --target 解約 --lang en --drop x", "error: rows.csv has no column 'x'"),
        ("train english.csv --target chrun --lang=ja", "「churned」のことですか？"),
        ("train english.csv --target 解約", "error: english.csv has no column"),
        ("inspect 顧客.csv", "ファイル 顧客.csv がありません。"),
        ("train rows.csv --target 解約 --models linear", "linear モデルはクラスを予測できません"),
        ("diagnose rows.csv --lang ja", "--target を指定してください。"),
        ("inspect --lang ja", "を指定してください。使い方は `mato inspect --help --lang ja`"),
        ("train rows.csv --lang ja --taget x", "--taget というオプションはありません。--target"),
        ("train rows.csv --lang ja --seed x", "--seed には整数を指定してください。"),
        ("train rows.csv --lang ja --gain x", "--gain には数値を指定してください。"),
        ("train rows.csv --lang ja --seed", "--seed には値が必要です。"),
        ("train rows.csv --lang ja --json=1", "--json は値を取りません。"),
        ("trian --lang ja", "「trian」というコマンドはありません。"),
    ],
)
def test_errors(rows, command, words, said):
    assert said in command(*words.split(), exits=2).err


def test_help(command):
    assert "予測する列" in command("train", "--help", "--lang", "ja").out
    assert "主成分に要約" in command("--help", "--lang", "ja").out
    assert "The column to predict" in command("train", "--help").out


def test_each_stage_of_progress_has_its_japanese(rows):
    stages = set()
    with progress.watching(lambda stage, *_: stages.add(japanese(stage))):
        mato.cluster("rows.csv")
    assert stages == {"読み込み中", "クラスタリング中", "完了"}


DOCS = Path(__file__).parents[2] / "docs"
TUTORIALS = {page.name: page.read_text("utf-8") for page in DOCS.glob("tutorial*.md")}
TUTORIALS["tutorial-events.md"] = (DOCS / "events.md").read_text("utf-8").split("\n## ")[1]


@pytest.mark.parametrize("name", sorted(TUTORIALS))
def test_a_japanese_tutorial_runs_the_commands_of_the_english_one(name):
    def commands(text):
        # A condition may name a feature, and features are named in the model's language.
        blocks = "".join(re.findall(r"```sh\n(.*?)```", text, re.S))
        return re.sub(r'--lang ja|--where ".*"', "", blocks).split()

    assert commands((DOCS / "ja" / name).read_text("utf-8")) == commands(TUTORIALS[name]) != []
