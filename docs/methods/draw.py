"""Draws the pictures of these pages, from the pages' own code and synthetic data.

Run `python docs/methods/draw.py` for all of them, or name pages: `... draw.py pca kmeans`.
Each function below is given its page's algorithm and a seeded generator, and draws one figure.
"""

import sys
from functools import partial
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from sklearn.datasets import make_moons
from textbook import HERE, load

import mato

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#777777"
SHADES = ["#d4e7f2", "#f8e0cf"]
STYLE = {
    "svg.fonttype": "none",  # text stays text, which keeps the files small
    "svg.hashsalt": "mato",  # the same ids on every run
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": plt.cycler(color=[BLUE, ORANGE, GREEN, GREY]),
    "legend.frameon": False,
}


def panels(*titles):
    figure, axes = plt.subplots(1, len(titles), figsize=(8, 3.2), layout="constrained")
    figure.supxlabel("Synthetic data", x=0.99, ha="right", size=8, color=GREY)
    for panel, title in zip(np.atleast_1d(axes), titles, strict=True):
        panel.set_title(title)
    return axes


def scatter(panel, X, labels):
    """Rows of two features, with a colour and a shape for each label."""
    for label, colour, marker in zip(np.unique(labels), [BLUE, ORANGE, GREEN], "o^s", strict=False):
        panel.plot(*X[labels == label].T, marker, color=colour, markersize=3.5)
    panel.set(xticks=[], yticks=[], xlabel="feature 1", ylabel="feature 2")


def grid(X, function, steps=60):
    """A function of rows, over the plane around X, in the form that `contour` takes."""
    across, up = np.meshgrid(*np.linspace(X.min(axis=0) - 0.3, X.max(axis=0) + 0.3, steps).T)
    return across, up, function(np.column_stack([across.ravel(), up.ravel()])).reshape(up.shape)


def perceptron(page, rng):
    X = rng.uniform(0, 4, (80, 2))
    X = X[abs(X.sum(axis=1) - 4) > 0.3]
    y = np.where(X.sum(axis=1) > 4, 1, -1)
    left, right = panels("The line moves until it separates the classes", "Mistakes reach zero")
    scatter(left, X, y)
    history = page.fit(X, y)[2]
    for epochs, style in [(3, ":"), (4, "--"), (len(history), "-")]:
        (a, b), intercept, _ = page.fit(X, y, epochs=epochs)
        ends = np.array([0, 4])
        left.plot(ends, -(a * ends + intercept) / b, style, color="k", label=f"epoch {epochs}")
    left.set(xlim=(0, 5.8), ylim=(-0.1, 4.1))
    left.legend(loc="upper right")
    right.bar(np.arange(len(history)) + 1, history)
    right.set(xlabel="epoch", ylabel="mistakes")
    right.locator_params(integer=True)


def adaline(page, rng):
    X = rng.normal(size=(100, 2)) * [1.6, 1]
    X -= X.mean(axis=0)
    y = np.where(X @ [0.6, 1] + rng.normal(0, 0.5, 100) > 0, 1, -1)
    left, right = panels("Steps over the contours of the cost", "The cost in each epoch")
    corners = np.array([[0, 0.2], [0.55, 0.45]])
    costs = grid(corners, lambda W: ((y - y.mean() - W @ X.T) ** 2).sum(axis=1) / 2, steps=30)
    left.contour(*costs, levels=10, colors="#cccccc", linewidths=0.8)
    for factor, name in [(1, "the safe rate"), (2.05, "too large"), (0.1, "too small")]:
        fit = partial(page.fit, X, y, factor * page.safe_rate(X))
        left.plot(*np.array([fit(epochs)[0] for epochs in range(9)]).T, ".-", linewidth=1)
        right.plot(range(1, 10), fit(9)[2], ".-", label=name)
    left.set(xlabel="weight 1", ylabel="weight 2")
    right.set(xlabel="epoch", ylabel="cost", ylim=(15, 70))
    right.legend()


def logistic(page, rng):
    X = rng.uniform(0, 10, (80, 1))
    y = (X[:, 0] - 5 + rng.logistic(size=80) > 0).astype(int)
    left, right = panels("The sigmoid gives a probability", "Newton's method needs few steps")
    weights, intercept, history = page.fit(X, y)
    line = np.linspace(0, 10, 60)[:, None]
    left.plot(X, y, "|", color=GREY)
    left.plot(line, page.predict_proba(line, weights, intercept))
    left.set(xlabel="feature", ylabel="probability of class 1")
    descent = mato.LogisticRegression(solver="gd", tol=None, max_iter=1000).fit(X, y)
    right.semilogx(np.arange(len(history)) + 1, history, ".-", label="Newton's method")
    right.semilogx(np.arange(1000) + 1, descent.cost_, label="gradient descent")
    right.set(xlabel="step", ylabel="cost")
    right.set_xticks([1, 10, 100, 1000], ["1", "10", "100", "1,000"])
    right.minorticks_off()
    right.legend()


def linear(page, rng):
    left, right = panels("The line with the least squared residuals", "Ridge shrinks the weights")
    X = np.sort(rng.uniform(0, 10, (25, 1)), axis=0)
    y = 2 + 0.7 * X[:, 0] + rng.normal(size=25)
    predicted = page.predict(X, *page.fit(X, y))
    left.vlines(X[:, 0], y, predicted, color=ORANGE, linewidth=1)
    left.plot(X, y, "o", X, predicted, "k", markersize=3.5)
    left.set(xlabel="feature", ylabel="target")
    X = rng.normal(size=(40, 4))
    y = X @ [3, -2, 1, 0] + rng.normal(size=40)
    powers = np.linspace(-1, 4, 30)
    right.plot(powers, [page.fit(X, y, 10**power)[0] for power in powers])
    right.set_xticks(range(-1, 5), ["0.1", "1", "10", "100", "1,000", "10,000"])
    right.set(xlabel="alpha", ylabel="the weights of four features")


def svm(page, rng):
    X = rng.normal(size=(90, 2))
    sides = [X.sum(axis=1), np.hypot(*X.T) - 1.1]
    kernels = [page.linear, partial(page.rbf, gamma=0.4)]
    axes = panels("Linear kernel (support vectors are ringed)", "RBF kernel")
    for panel, side, kernel, gap in zip(axes, sides, kernels, [0.5, 0.15], strict=True):
        rows, y = X[abs(side) > gap], np.sign(side[abs(side) > gap])
        beta, b = page.fit(rows, y, kernel, C=30)
        decide = partial(page.decision_function, X=rows, beta=beta, intercept=b, kernel=kernel)
        lines = {"colors": [GREY, "k", GREY], "linestyles": ["--", "-", "--"], "linewidths": 1}
        panel.contour(*grid(rows, decide), levels=[-1, 0, 1], **lines)
        scatter(panel, rows, y)
        panel.plot(*rows[beta != 0].T, "ko", markersize=9, fillstyle="none")


def trees(page, rng):
    X = rng.uniform(0, 1, (120, 2))
    y = (((X[:, 0] > 0.4) & (X[:, 1] > 0.35)) ^ (rng.random(120) < 0.08)).astype(int)

    def shade(panel, node, low, high):
        if "value" in node:
            colour = SHADES[node["value"].argmax()]
            panel.add_patch(plt.Rectangle(low, *(high - low), facecolor=colour, edgecolor="white"))
            return
        is_split = np.arange(2) == node["feature"]
        shade(panel, node["left"], low, np.where(is_split, node["threshold"], high))
        shade(panel, node["right"], np.where(is_split, node["threshold"], low), high)

    axes = panels("Depth 2 finds the pattern", "A full tree also memorises the noise")
    for panel, depth in zip(axes, [2, np.inf], strict=True):
        shade(panel, page.grow(X, np.eye(2)[y], max_depth=depth), np.zeros(2), np.ones(2))
        scatter(panel, X, y)


def forest(page, rng):
    X = rng.uniform(0, 6, (60, 1))
    y = np.sin(X[:, 0]) + rng.normal(0, 0.35, 60)
    bagged = page.random_forest(X, y, rng, max_depth=5)
    models = [bagged[:1], bagged, page.extra_trees(X, y, rng, max_depth=5)]
    line = np.linspace(0, 6, 240)[:, None]
    axes = panels("One tree of depth 5", "A random forest of 100", "100 extra trees")
    for panel, model in zip(axes, models, strict=True):
        panel.plot(X, y, ".", color="#bbbbbb")
        panel.plot(line, np.sin(line), "--", color=ORANGE, label="true curve")
        panel.plot(line, [page.predict(model, row) for row in line], color=BLUE, label="prediction")
        panel.set(xticks=[], yticks=[], xlabel="feature")
    axes[0].set_ylabel("target")
    axes[0].legend(loc="lower left")


def boosting(page, rng):
    X, line = rng.uniform(0, 6, (380, 1)), np.linspace(0, 6, 240)[:, None]
    y = np.sin(X[:, 0]) + rng.normal(0, 0.35, 380)
    edges, start, trees = page.fit(X[:80], y[:80], rounds=200, max_leaves=4)
    left, right = panels("Each round corrects those before it", "Too many rounds overfit")
    left.plot(X[:80], y[:80], ".", color="#bbbbbb")
    for rounds in 1, 10, 40:
        left.plot(line, page.margins(line, edges, start, trees[:rounds]), label=f"round {rounds}")
    left.set(xticks=[], yticks=[], xlabel="feature", ylabel="target")
    left.legend(loc="lower left")
    steps = [page.margins(X, edges, 0, [tree]) for tree in trees]
    errors = (start + np.cumsum(steps, axis=0) - y) ** 2
    right.plot(np.arange(1, 201), errors[:, :80].mean(axis=1), label="training rows")
    right.plot(np.arange(1, 201), errors[:, 80:].mean(axis=1), label="validation rows")
    right.set(xlabel="round", ylabel="mean squared error")
    right.legend()


def naive_bayes(page, rng):
    words = ["free", "prize", "call", "today", "lunch", "meeting"]
    usage = np.array([[1, 0.4, 4, 5, 5, 6], [7, 5, 6, 3, 0.7, 0.5]])
    y = (rng.random(300) < 0.2).astype(int)
    log_priors, log_likelihoods = page.fit(rng.poisson(usage[y] / 5), y)
    evidence = log_likelihoods[1] - log_likelihoods[0]
    left, right = panels("What each word says", "Reading “call today free prize”")
    left.barh(words, evidence, color=np.where(evidence > 0, ORANGE, BLUE))
    left.set(xlabel="added to the log odds of spam")
    message = ["call", "today", "free", "prize"]
    counts = page.count_words([" ".join(message[:n]) for n in range(5)], words)
    spam = page.predict_proba(counts, log_priors, log_likelihoods)[:, 1]
    right.plot(["prior", *(f"+ {word}" for word in message)], spam, "o-", color=ORANGE)
    right.set(ylim=(0, 1.05), ylabel="probability of spam")


def pca(page, rng):
    X = rng.normal(size=(100, 2)) @ [[1.6, 0.9], [-0.25, 0.45]]
    mean, axes, variances = page.fit(X, 2)
    left, right = panels("The axes follow the spread of the rows", "The same rows, as scores")
    left.plot(*X.T, ".", color="#999999")
    right.plot(*page.transform(X, mean, axes).T, ".", color="#999999")
    shares = page.explained_variance_ratio(X, variances)
    for k, length in enumerate(2 * np.sqrt(variances)):
        name = f"axis {k + 1}: {shares[k]:.0%} of the variance"
        left.plot(*np.array([mean, mean + length * axes[k]]).T, linewidth=2.5, label=name)
        right.plot(*np.outer(np.eye(2)[k], [0, length]), linewidth=2.5)
    left.set(xlabel="feature 1", ylabel="feature 2")
    right.set(xlabel="score on axis 1", ylabel="score on axis 2")
    left.axis("equal")
    right.axis("equal")
    left.legend(loc="upper left")


def kmeans(page, rng):
    X = np.repeat([[0, 0], [4, 0.5], [2, 3.5]], 30, axis=0) + rng.normal(0, 0.7, (90, 2))
    start = [[-1, 0.5], [0.8, -1], [0, 2]]
    axes = panels("The start (crosses are centres)", "After one round", "Converged")
    for panel, rounds in zip(axes, [0, 1, 300], strict=True):
        centres, labels, inertia = page.fit(X, start, rounds)
        scatter(panel, X, labels)
        panel.plot(*centres.T, "kX", markersize=11, markeredgecolor="white")
        panel.set(xlabel=f"inertia {inertia:.0f}", ylabel="")


def network(page, rng):
    y, turn = np.arange(160) % 2, rng.uniform(0.6, 2.2 * np.pi, 160)
    X = np.column_stack([np.cos(turn + np.pi * y), np.sin(turn + np.pi * y)]) * turn[:, None] / 3
    X += rng.normal(0, 0.12, X.shape)
    layers, history = page.fit(X, np.eye(2)[y], rng, classify=True)
    left, right = panels("Two hidden layers follow a spiral", "The loss on each batch")
    lead = grid(X, lambda rows: page.forward(rows, layers)[0] @ [-1, 1])
    left.contour(*lead, levels=[0], colors="k", linewidths=1)
    scatter(left, X, y)
    right.plot(history, linewidth=0.8)
    right.set(xlabel="step", ylabel="log loss")


def boundaries(_, rng):
    X, y = make_moons(150, noise=0.22, random_state=0)
    models = {
        "Logistic regression": mato.LogisticRegression(),
        "SVC": mato.SVC(C=10),
        "A tree of depth 5": mato.DecisionTreeClassifier(max_depth=5),
        "A random forest": mato.RandomForestClassifier(random_state=0),
    }
    for panel, model in zip(panels(*models), models.values(), strict=True):
        found = mato.decision_boundary(model, X, y).regions
        ends = (*found.across[[0, -1]], *found.up[[0, -1]])
        style = {"cmap": ListedColormap(SHADES), "aspect": "auto", "interpolation": "none"}
        panel.imshow(found.classes, extent=ends, origin="lower", **style)
        scatter(panel, X, y)
        panel.set(xlabel="", ylabel="")


def loss_curves(_, rng):
    X = rng.normal([5, 3], [2, 0.5], (200, 2))
    y = (X - [5, 3]) @ [0.5, 2] + rng.normal(0, 0.5, 200) > 0
    curves = mato.loss_curves(X, y, epochs=30).curves
    axes = panels(
        "ADALINE, raw", "ADALINE, standardised", "Logistic, raw", "Logistic, standardised"
    )
    for panel, key in zip(axes, product(["adaline", "logistic"], [False, True]), strict=True):
        own = [curve for curve in curves if (curve["rule"], curve["standardised"]) == key]
        for curve, colour in zip(own, [BLUE, GREEN, ORANGE], strict=True):
            name = f"{curve['rate']:g}: {curve['outcome']}"
            panel.semilogy(range(1, 31), curve["losses"].clip(max=1e9), color=colour, label=name)
        panel.set(xlabel="epoch", ylim=(0.1, 30 if key[0] == "adaline" else 3000))
        panel.yaxis.set_major_formatter("{x:g}")
        panel.minorticks_off()
        panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.25), title="learning rate")
    axes[0].set_ylabel("loss")


PICTURES = [
    boundaries,
    loss_curves,
    perceptron,
    adaline,
    logistic,
    linear,
    svm,
    trees,
    forest,
    boosting,
    naive_bayes,
    pca,
    kmeans,
    network,
]

if __name__ == "__main__":
    plt.rcParams.update(STYLE)
    by_page = {draw.__name__.replace("_", "-"): draw for draw in PICTURES}
    for name in sys.argv[1:] or by_page:
        page = load(name) if (HERE / f"{name}.md").exists() else None
        by_page[name](page, np.random.default_rng(0))
        plt.savefig(HERE / "pictures" / f"{name}.svg", metadata={"Date": None, "Creator": None})
        plt.close()
