"""Results as a terminal shows them. Each view draws the object that `--json` would print."""

from typing import Any

from mato.cli.backtests import show_backtests
from mato.cli.terminal import say, say_table, shown
from mato.core.messages import COMMA, Message, message


def _headline(facts: dict[str, Any]) -> None:
    positive = message(t", positive class {facts['positive']!r}") * (facts["positive"] is not None)
    say(t"{facts['target']}: {message(facts['task'])}{positive}, {facts['rows']:,} rows", "bold")
    if facts["positive"] is not None:
        say(
            t"Assumes a base rate of {facts['base_rate']:.1%}; "
            t"yes at a probability of {facts['threshold']:.3g} or more."
        )


def _scores(facts: dict[str, Any], extra: dict[str, dict[str, Any]]) -> None:
    k = str(facts["top"]["k"]) if facts["top"] else "k"
    rows = [
        (
            Message(name.replace("_at_k", f" at {k}"), message(name).ja.replace(" k ", f" {k} ")),
            score["value"],
            _interval(score),
            facts["baseline"].get(name),
            *(column.get(name) for column in extra.values()),
        )
        for name, score in facts["scores"].items()
    ]
    say()
    say_table([t"measure", t"value", t"95% interval", t"baseline", *extra], rows)


def _interval(score: dict[str, float]) -> str:
    return message(t"{shown(score['low'])} to {shown(score['high'])}")


def show_run(run: dict[str, Any]) -> None:
    data = run["data"]
    say(t"\nTrained by mato {run['version']} on {data['name']}, {data['rows']:,} rows")
    if data["digest"]:
        say(t"SHA-256: {data['digest']}")
    say(
        message("Options: ")
        + ", ".join(f"{name}={value!r}" for name, value in run["options"].items())
    )


def show_model(facts: dict[str, Any]) -> None:
    _headline(facts)
    say(facts["validation"])
    _scores(facts, {})
    show_backtests(facts)
    folds = max(entry["folds"] for entry in facts["leaderboard"])
    rows = [
        (
            entry["model"],
            entry["loss"],
            t"chosen"
            if entry["model"] == facts["model"]
            else f"{entry['weight']:.0%}" * (entry["weight"] > 0),
            message(t"dropped after {entry['folds']} folds") * (entry["folds"] < folds),
        )
        for entry in facts["leaderboard"]
    ]
    say()
    loss = message("rmse" if facts["task"] == "regression" else "log_loss")
    say_table([t"model", loss, t"share", ""], rows)
    if facts["why_chosen"]:
        say(facts["why_chosen"])
    say()
    for kind in dict.fromkeys(column["kind"] for column in facts["columns"] if column["used"]):
        names = [c["name"] for c in facts["columns"] if c["used"] and c["kind"] == kind]
        say(message(kind) + ": " + _some(names))
    if unused := [column["name"] for column in facts["columns"] if not column["used"]]:
        say(t"not learned from: {_some(unused)}")
    if useful := [name for name, rise in facts["importance"].items() if rise > 0]:
        say(t"most important: {COMMA.join(useful[:5])}")
    if pair := facts["strongest_pair"]:
        say(t"act together most: {COMMA.join(pair['columns'])}")
    if facts["crosses"]:
        say(t"useful crosses: {COMMA.join(facts['crosses'])}")


def _some(names: list[str]) -> str:
    return COMMA.join(names[:12]) + message(t" and {len(names) - 12:,} more") * (len(names) > 12)


def show_evaluation(facts: dict[str, Any]) -> None:
    _headline(facts)
    extra: dict[str, dict[str, Any]] = {}
    if facts["verdict"] != "not_comparable":
        before = facts["at_training"].items()
        extra[message("at training")] = {
            name: s["value"] for name, s in before if "_at_k" not in name
        }
    if rival := facts.get("against"):
        differences = rival["differences"].items()
        extra[message(t"other ({rival['model']})")] = rival["scores"]
        extra[message("this less other")] = {
            n: f"{s['value']:+.3g} (" + _interval(s) + ")" for n, s in differences
        }
    _scores(facts, extra)
    show_backtests(facts)
    if top := facts["top"]:
        say()
        say(
            t"The top {top['k']:,} hold {top['hits']:,.0f} hits. Random picks would hold "
            t"{top['random_hits']:,.0f}, and training estimated {top['estimated_hits']:,.0f}."
        )
    if held := facts.get("coverage"):
        say()
        say(
            t"The {100 * held['level']:g}% prediction intervals held {held['value']:.1%} of the "
            t"true values, and were {shown(held['width'])} wide on average."
        )
    say()
    say(facts["conclusion"])


def show_file(facts: dict[str, Any]) -> None:
    encoding = COMMA + facts["encoding"] if facts["encoding"] else ""
    say(
        t"{facts['name']}: {facts['rows']:,} rows, {len(facts['columns']):,} columns{encoding}",
        "bold",
    )
    rows = [(c["name"], message(c["kind"]), c["missing"], _values(c)) for c in facts["columns"]]
    say_table([t"column", t"kind", t"missing", t"values"], rows)


def _values(column: dict[str, Any]) -> str:
    if column.get("min") is not None:
        mean = message(t", mean {shown(column['mean'])}") if "mean" in column else ""
        return message(t"{shown(column['min'])} to {shown(column['max'])}") + mean
    levels = message(t"{column['levels']:,} levels: ") if column["kind"] == "category" else ""
    return levels + COMMA.join(str(example)[:24] for example in column.get("examples", [])[:3])
