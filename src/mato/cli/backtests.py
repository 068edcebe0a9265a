"""A log's scored windows, as a terminal shows them."""

from typing import Any

from mato.cli.terminal import say, say_table


def show_backtests(facts: dict[str, Any]) -> None:
    if "log" not in facts:
        return
    log = facts["log"]
    rows = [
        (
            each["from"],
            each["model"],
            each["rule"],
            each["recently_active"]["model"],
            each["recently_active"]["rule"],
            each["predicted_total"],
            each["true_total"],
        )
        for each in facts["backtests"]
    ]
    say()
    say(t"{log['measure']} in each window of {log['horizon']}, beside the rule {log['rule']!r}:")
    head = (
        t"from",
        t"model",
        t"rule",
        t"model, recent",
        t"rule, recent",
        t"predicted",
        t"true total",
    )
    say_table(head, rows)
