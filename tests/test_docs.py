"""The manual's examples run, and it covers every command, option and public name."""

import inspect
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import typer
from sklearn.utils import all_estimators

import mato
from mato.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])
# The guide to deployment mixes commands, Python and JavaScript, and has tests of its own.
RUNNABLE = [page for page in PAGES if page.name != "deployment.md"]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
SOURCE = [
    path.as_posix() + "/" * path.is_dir()
    for folder in ("src", "tests", "benchmarks", "examples", "docs")
    for path in [ROOT / folder, *(ROOT / folder).rglob("*")]
    if path.suffix == ".py" or any(path.glob("*.py"))
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in RUNNABLE if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, checkout):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), names)


def commands_of(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    found = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("mato ")]
    return found if any("examples/" in line for line in lines) else []


@pytest.mark.parametrize("page", list(filter(commands_of, RUNNABLE)), ids=lambda p: p.name)
def test_commands_on_the_example_files_run(page, checkout, command):
    for words in commands_of(page):
        command(*words)
    for model in map(mato.load, Path().glob("*.mato")):
        if isinstance(model, mato.Model):
            assert model.as_dict()["beats_baseline"]


def test_every_command_option_and_public_name_is_documented():
    commands = typer.main.get_command(app).commands
    flags = {flag for each in commands.values() for option in each.params for flag in option.opts}
    wanted = [f"mato {name}" for name in commands] + [flag for flag in flags if flag[0] == "-"]
    assert [
        word for word in [*wanted, *mato.__all__, *mato.metrics.__all__] if word not in MANUAL
    ] == []


def defaults(function):
    return {name: repr(p.default) for name, p in inspect.signature(function).parameters.items()}


def members(estimator):
    """Its methods and fitted attributes."""
    names = [name for name in dir(estimator) if not name.startswith(("_", "set_"))]
    found = {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}
    return {name for name, each in found.items() if name[-1] == "_" or inspect.ismethod(each)}


THEIRS = dict(all_estimators())


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", sorted(THEIRS.keys() & mato.__all__))
def test_every_name_that_differs_from_scikit_learns_is_listed(name):
    ours, theirs = getattr(mato, name), THEIRS[name]
    y = np.arange(40) % 2
    X = np.column_stack([y, np.arange(40)])
    differing = {key for key, _ in defaults(ours).items() ^ defaults(theirs).items()}
    differing |= members(ours().fit(X, y)) ^ members(theirs().fit(X, y))
    page = (ROOT / "docs/scikit-learn.md").read_text(encoding="utf-8")
    (row,) = re.findall(rf"^\| [^|]*`{name}`[^|]*(.*)", page, re.M)
    assert differing - {"record_", *re.findall(r"`(\w+)", row)} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_source_paths_exist(page):
    """A path may leave out its first folders, as `learners/` does for `src/mato/learners/`."""
    text = re.sub(r"Save this as `\S+`", "", page.read_text(encoding="utf-8"))  # the reader's own
    named = re.findall(r"(?<=[` ])[a-z_][\w/]*(?:\.py(?=[` ])|/(?=`))", text)
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in SOURCE)] == []


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if "\n## The algorithm\n" in p.read_text(encoding="utf-8")],
    ids=lambda p: p.name,
)
def test_a_methods_page_is_indexed_and_has_a_picture_and_an_oracle_test(page):
    assert f"]({page.name})" in (page.parent / "index.md").read_text(encoding="utf-8")
    assert f"](pictures/{page.stem}.svg)" in page.read_text(encoding="utf-8")
    tests = [path.read_text(encoding="utf-8") for path in ROOT.glob("tests/textbook/*.py")]
    assert any(f'textbook("{page.stem}")' in test for test in tests)


def test_the_architecture_page_names_every_folder_and_each_file_of_train():
    page, package = (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), ROOT / "src/mato"
    folders = [*package.glob("*/__init__.py"), *package.glob("workflow/*/__init__.py")]
    wanted = [f"`{path.parent.relative_to(package).as_posix()}/`" for path in folders]
    wanted += [f"`{path.name}`" for path in package.glob("workflow/train/[!_]*.py")]
    assert [name for name in wanted if name not in page] == []
