"""The manual's examples run, and it covers every command, option and public name."""

import re
import shlex
from pathlib import Path

import pytest
import typer

import mato
from mato.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, checkout):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), names)


def commands_of(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    found = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("mato ")]
    return found if any("examples/" in line for line in lines) else []


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda p: p.name)
def test_commands_on_the_example_files_run(page, checkout, command):
    for words in commands_of(page):
        command(*words)


def test_every_command_option_and_public_name_is_documented():
    commands = typer.main.get_command(app).commands
    flags = {flag for each in commands.values() for option in each.params for flag in option.opts}
    wanted = [f"mato {name}" for name in commands] + [flag for flag in flags if flag[0] == "-"]
    assert [
        word for word in [*wanted, *mato.__all__, *mato.metrics.__all__] if word not in MANUAL
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
