"""Results as a terminal shows them. Each view draws the object that `--json` would print."""

from typing import Any

from mato.cli.terminal import say, say_table, shown


def _headline(facts: dict[str, Any]) -> None:
    positive = f", positive class {facts['positive']!r}" if facts["positive"] is not None else ""
    say(f"{facts['target']}: {facts['task']}{positive}, {facts['rows']:,} rows", "bold")
    if facts["positive"] is not None:
        say(
            f"Assumes a base rate of {facts['base_rate']:.1%}; "
            f"yes at a probability of {facts['threshold']:.3g} or more."
        )


def _scores(facts: dict[str, Any], extra: dict[str, dict[str, Any]]) -> None:
    k = str(facts["top"]["k"]) if facts["top"] else "k"
    rows = [
        (
            name.replace("_at_k", f" at {k}"),
            score["value"],
            _interval(score),
            facts["baseline"].get(name),
            *(column.get(name) for column in extra.values()),
        )
        for name, score in facts["scores"].items()
    ]
    say()
    say_table(["measure", "value", "95% interval", "baseline", *extra], rows)


def _interval(score: dict[str, float]) -> str:
    return f"{shown(score['low'])} to {shown(score['high'])}"


def show_run(run: dict[str, Any]) -> None:
    data = run["data"]
    say(f"\nTrained by mato {run['version']} on {data['name']}, {data['rows']:,} rows")
    if data["digest"]:
        say(f"SHA-256: {data['digest']}")
    say("Options: " + ", ".join(f"{name}={value!r}" for name, value in run["options"].items()))


def show_model(facts: dict[str, Any]) -> None:
    _headline(facts)
    say(facts["validation"])
    _scores(facts, {})
    folds = max(entry["folds"] for entry in facts["leaderboard"])
    rows = [
        (
            entry["model"],
            entry["loss"],
            "chosen"
            if entry["model"] == facts["model"]
            else f"{entry['weight']:.0%}" * (entry["weight"] > 0),
            f"dropped after {entry['folds']} folds" * (entry["folds"] < folds),
        )
        for entry in facts["leaderboard"]
    ]
    say()
    say_table(["model", "rmse" if facts["task"] == "regression" else "log_loss", "share", ""], rows)
    say()
    for kind in dict.fromkeys(column["kind"] for column in facts["columns"] if column["used"]):
        names = [c["name"] for c in facts["columns"] if c["used"] and c["kind"] == kind]
        say(f"{kind}: {_some(names)}")
    if unused := [column["name"] for column in facts["columns"] if not column["used"]]:
        say(f"not learned from: {_some(unused)}")
    if useful := [name for name, rise in facts["importance"].items() if rise > 0]:
        say(f"most important: {', '.join(useful[:5])}")


def _some(names: list[str]) -> str:
    return ", ".join(names[:12]) + f" and {len(names) - 12:,} more" * (len(names) > 12)


def show_evaluation(facts: dict[str, Any]) -> None:
    _headline(facts)
    extra = {}
    if facts["verdict"] != "not_comparable":
        before = facts["at_training"].items()
        extra["at training"] = {name: s["value"] for name, s in before if "_at_k" not in name}
    if rival := facts.get("against"):
        differences = rival["differences"].items()
        extra[f"other ({rival['model']})"] = rival["scores"]
        extra["this less other"] = {
            n: f"{s['value']:+.3g} ({_interval(s)})" for n, s in differences
        }
    _scores(facts, extra)
    if top := facts["top"]:
        say()
        say(
            f"The top {top['k']:,} hold {top['hits']:,.0f} hits. Random picks would hold "
            f"{top['random_hits']:,.0f}, and training estimated {top['estimated_hits']:,.0f}."
        )
    say()
    say(facts["conclusion"])


def show_file(facts: dict[str, Any]) -> None:
    encoding = f", {facts['encoding']}" if facts["encoding"] else ""
    say(
        f"{facts['name']}: {facts['rows']:,} rows, {len(facts['columns']):,} columns{encoding}",
        "bold",
    )
    rows = [(c["name"], c["kind"], c["missing"], _values(c)) for c in facts["columns"]]
    say_table(["column", "kind", "missing", "values"], rows)


def _values(column: dict[str, Any]) -> str:
    if column.get("min") is not None:
        mean = f", mean {shown(column['mean'])}" if "mean" in column else ""
        return f"{shown(column['min'])} to {shown(column['max'])}{mean}"
    levels = f"{column['levels']:,} levels: " if column["kind"] == "category" else ""
    return levels + ", ".join(str(example)[:24] for example in column.get("examples", [])[:3])
