"""Classical machine learning for tables and text.

The public names load on first use, so that `import mato` costs nothing and scoring a saved
model never imports scikit-learn.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "core.errors": ["MatoError"],
    "estimators.adaline": ["Adaline"],
    "estimators.naive_bayes": ["MultinomialNB"],
    "estimators.encoders": ["OneHotEncoder", "OrdinalEncoder"],
    "estimators.boosting": ["HistGradientBoostingClassifier", "HistGradientBoostingRegressor"],
    "estimators.forest": [
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
        "RandomForestClassifier",
        "RandomForestRegressor",
    ],
    "estimators.imputer": ["SimpleImputer"],
    "estimators.kmeans": ["KMeans"],
    "estimators.linear_svc": ["LinearSVC"],
    "estimators.logistic": ["LogisticRegression"],
    "estimators.pca": ["PCA"],
    "estimators.perceptron": ["Perceptron"],
    "estimators.regression": ["LinearRegression", "Ridge"],
    "estimators.scaler": ["StandardScaler"],
    "estimators.svc": ["SVC"],
    "estimators.text": ["TextVectorizer"],
    "estimators.tree": ["DecisionTreeClassifier", "DecisionTreeRegressor"],
    "model.evaluate.result": ["Evaluation"],
    "model.model": ["Model", "load"],
    "workflow.auto": ["AutoClassifier", "AutoRegressor"],
    "workflow.commands": ["evaluate", "inspect", "predict", "rank"],
    "workflow.diagnose.command": ["diagnose"],
    "workflow.diagnose.estimators": ["bias_variance"],
    "workflow.events.command": ["features"],
    "workflow.explore.command": ["cluster", "pca"],
    "workflow.learning.boundary": ["decision_boundary"],
    "workflow.learning.curves": ["loss_curves"],
    "workflow.train.command": ["train"],
    "stats.bayes": ["bayes_update"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = [*_HOME_OF, "metrics"]


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("mato.metrics")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'mato' has no attribute {name!r}")
    return getattr(import_module(f"mato.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
