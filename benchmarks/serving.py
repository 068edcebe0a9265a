"""One row at a time: `predict_one` on the default blend, beside a scikit-learn pipeline with one
logistic regression, and beside the same blend in ONNX Runtime. All data is synthetic.

Each call gets another row that was not trained on. The pipeline's frames and the graph's arrays
are made before the clock starts, whereas `predict_one` starts from a dictionary.
"""

import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import short
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from text import corpus

import mato

TRAINING_ROWS, CALLS = 5000, 1000
TARGET = 5  # on a table, the pipeline's median over mato's


def table(categories: int, numbers: int) -> pl.DataFrame:
    """Its signal has a linear part and an interaction, so that the blend has several members."""
    rng, rows = np.random.default_rng(0), TRAINING_ROWS + CALLS
    codes = [rng.integers(2 + 3 * (k % 5), size=rows) for k in range(categories)]
    x = rng.normal(size=(numbers, rows)).round(3)
    odds = sum(rng.normal(0, 0.4, 15)[each] for each in codes) + x[0] + np.sin(2 * x[1]) * x[2]
    columns = {f"category_{k}": [f"Level {c}" for c in each] for k, each in enumerate(codes)}
    columns |= {f"number_{k}": each for k, each in enumerate(x)}
    return pl.DataFrame(columns | {"y": odds + rng.logistic(size=rows) > 0})


def latencies(call: Callable[[Any], Any], inputs: list[Any]) -> tuple[float, float]:
    """The median and the 99th percentile."""
    call(inputs[0])
    time.sleep(0.12)  # lets the previous library's idle threads stop spinning
    times = []
    for each in inputs:
        start = time.perf_counter()
        call(each)
        times.append(time.perf_counter() - start)
    return tuple(np.percentile(times, [50, 99]))


def pipeline_on(past: pl.DataFrame, later: pl.DataFrame) -> tuple[float, float]:
    if "text" in past.columns:
        pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression())
        pipeline.fit(past["text"].to_list(), past["y"])
        return latencies(pipeline.predict_proba, [[text] for text in later["text"]])
    categories = [name for name in later.columns if later[name].dtype == pl.String]
    encoder = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((encoder, categories), remainder=StandardScaler())
    # Polars frames, on which scikit-learn is faster than on pandas'.
    pipeline = make_pipeline(columns, LogisticRegression()).fit(past.drop("y"), past["y"])
    return latencies(pipeline.predict_proba, list(later.iter_slices(1)))


def graph_on(model: mato.Model, later: pl.DataFrame) -> str:
    if "text" in later.columns:
        return "text is not exported"
    if not find_spec("onnxruntime"):
        return "not installed"
    import onnxruntime

    with tempfile.TemporaryDirectory() as folder:
        model.export(path := Path(folder, "model.onnx"))
        session = onnxruntime.InferenceSession(path)
    names = [each.name for each in session.get_inputs()]
    feeds = [{name: np.array([[row[name]]]) for name in names} for row in later.to_dicts()]
    return pair(latencies(lambda each: session.run(None, each), feeds))


def pair(times: tuple[float, float]) -> str:
    return " / ".join(map(short, times))


def jobs() -> Iterator[tuple[str, pl.DataFrame]]:
    yield "8 numbers", table(0, 8)
    yield "4 categories, 4 numbers", table(4, 4)
    yield "15 categories, 5 numbers", table(15, 5)
    texts, labels = corpus("English", TRAINING_ROWS + CALLS)
    yield "A text of 5 to 30 words", pl.DataFrame({"text": texts, "y": labels})


def main() -> None:
    logging.getLogger("mato").setLevel(logging.ERROR)
    print("Each time is the median / the 99th percentile.\n")
    print("| Row | Members | `predict_one` | Pipeline | Ratio | Target | ONNX Runtime |")
    print("|---" * 7 + "|")
    for name, frame in jobs():
        past, later = frame[:TRAINING_ROWS], frame[TRAINING_ROWS:].drop("y")
        model = mato.train(past, "y")
        ours, theirs = latencies(model.predict_one, later.to_dicts()), pipeline_on(past, later)
        ratio = theirs[0] / ours[0]
        target = "" if "text" in later.columns else f"{TARGET}×" + " missed" * int(ratio < TARGET)
        cells = [name, len(model.fitted.blend.members), pair(ours), pair(theirs), f"{ratio:.1f}×"]
        print(f"| {' | '.join(map(str, [*cells, target, graph_on(model, later)]))} |", flush=True)


if __name__ == "__main__":
    main()
