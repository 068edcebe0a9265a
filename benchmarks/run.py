"""Run every benchmark, each topic in a process of its own, and list the ratios worst first.

With `--write`, the table and the chart in docs/ are replaced.
"""

import argparse
import json
import re
import subprocess
import sys
from html import escape
from math import log10
from pathlib import Path
from statistics import geometric_mean

from harness import HEADER, Run, Timing

HERE = Path(__file__).resolve().parent
TOPICS = {
    "linear": "Logistic and linear",
    "descent": "Perceptron, ADALINE",
    "svm": "SVC, LinearSVC",
    "trees": "Trees and forests",
    "boosting": "Gradient boosting",
    "text": "Text, Naive Bayes",
    "unsupervised": "PCA, k-means",
    "preparing": "Transformers, measures",
    "tables": "Public tables",
    "drawn": "Shapes drawn at random",
}


def timings(topic: str, folder: Path) -> list[Timing]:
    saved = folder / f"{topic}.json"
    if not saved.exists():
        subprocess.run(
            [sys.executable, HERE / f"{topic}.py", "--save", saved], check=True, stdout=sys.stderr
        )
    found = json.loads(saved.read_text())
    return [Timing(**t | {"ours": Run(**t["ours"]), "peer": Run(**t["peer"])}) for t in found]


def table(every: list[Timing]) -> str:
    slower = sum(each.ratio < 1 for each in every)
    aimed = [each for each in every if each.target]
    met = sum(each.meets_target for each in aimed)
    summary = (
        f"Over {len(every)} cells the geometric mean is "
        f"**{geometric_mean(each.ratio for each in every):.1f}×** the fastest peer. mato is the "
        f"slower in {slower}, and meets {met} of the {len(aimed)} targets."
    )
    return "\n".join(
        [summary, "", HEADER, *(t.row() for t in sorted(every, key=lambda t: t.ratio))]
    )


def chart(by_topic: dict[str, list[Timing]]) -> str:
    """One dot for each cell, on a log scale."""

    def across(ratio: float) -> float:
        return 370 + 150 * log10(min(max(ratio, 0.1), 500))

    height = 60 + 30 * len(by_topic)
    parts = [f'<rect width="780" height="{height}" fill="white"/>']
    for ratio in (0.2, 0.5, 1, 2, 3, 5, 10, 30, 100, 300):
        x, colour = across(ratio), "#444" if ratio == 1 else "#ddd"
        parts.append(f'<path d="M{x:.0f} 10V{height - 45}" stroke="{colour}"/>')
        parts.append(f'<text x="{x:.0f}" y="{height - 30}" text-anchor="middle">{ratio}×</text>')
    for line, (topic, cells) in enumerate(by_topic.items()):
        y = 25 + 30 * line
        parts.append(f'<text x="10" y="{y + 4}">{TOPICS[topic]}</text>')
        for cell in cells:
            dot = f'cx="{across(cell.ratio):.0f}" cy="{y}" r="5" fill="#0072b2" fill-opacity=".5"'
            parts.append(f"<circle {dot}><title>{escape(cell.name)}</title></circle>")
    parts.append(f'<text x="250" y="{height - 10}">The fastest peer’s time over mato’s</text>')
    size = f'viewBox="0 0 780 {height}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--resume", action="store_true", help="keep the topics already timed")
    arguments, folder = parser.parse_args(), HERE.parent / "out" / "benchmarks"
    folder.mkdir(parents=True, exist_ok=True)
    for saved in [] if arguments.resume else folder.iterdir():
        saved.unlink()
    by_topic = {topic: found for topic in TOPICS if (found := timings(topic, folder))}
    sections = {"estimators": table([cell for cells in by_topic.values() for cell in cells])}
    for script in ("commands", "scaling", "reading", "serving", "shapes"):
        options = ["--large"] if script == "commands" else []
        if not (saved := folder / f"{script}.md").exists():
            saved.write_bytes(
                subprocess.check_output([sys.executable, HERE / f"{script}.py", *options])
            )
        sections[script] = saved.read_text(encoding="utf-8").strip()
    print(*sections.values(), sep="\n\n")
    if arguments.write:
        page = HERE.parent / "docs" / "benchmarks.md"
        text = page.read_text(encoding="utf-8")
        for name, section in sections.items():
            text = re.sub(f"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{section}\n\2", text)
        page.write_text(text, encoding="utf-8")
        page.with_suffix(".svg").write_text(chart(by_topic), encoding="utf-8")


if __name__ == "__main__":
    main()
