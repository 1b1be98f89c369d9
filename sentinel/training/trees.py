"""Turns the tree models of scikit-learn and XGBoost into one kind of forest."""

import json
from typing import Any, NamedTuple

import numpy as np

from sentinel.kernels import Array
from sentinel.model.scorers import Forest


class _Tree(NamedTuple):
    """Arrays over all nodes. A leaf's `left` is negative; a value up to the threshold goes left."""

    left: Array
    right: Array
    columns: Array
    thresholds: Array
    values: Array


def as_forest(model: Any, x: Array, classes: int) -> Forest | None:
    """The model as a forest, if it is one. `x` has a row at which to read off a boosted model's bias."""
    kind = type(model).__name__
    if hasattr(model, "tree_"):
        return _joined([_voting(model, classes)])
    if kind in ("RandomForestClassifier", "ExtraTreesClassifier"):
        return _joined([_voting(member, classes) for member in model.estimators_])
    if kind == "BaggingClassifier" and hasattr(model.estimators_[0], "tree_"):
        trees = [_voting(member, classes) for member in model.estimators_]
        views = zip(trees, model.estimators_features_, strict=True)
        return _joined([tree._replace(columns=seen[tree.columns.clip(0)]) for tree, seen in views])
    if kind == "AdaBoostClassifier" and hasattr(model.estimators_[0], "tree_"):
        return _adaboost(model, classes)
    if kind not in _BOOSTED:
        return None
    trees, margins = _BOOSTED[kind](model, x[:1])
    margins = np.ravel(margins)
    # With two classes there is one tree a round, for the second class.
    units = np.eye(classes)[-len(margins) :]
    forest = _joined(
        [t._replace(values=np.outer(t.values, units[i % len(units)])) for i, t in enumerate(trees)]
    )
    forest.bias = margins @ units - forest.sums(x[:1])[0]
    return forest


def _scikit(member: Any, values: Array) -> _Tree:
    tree = member.tree_
    return _Tree(tree.children_left, tree.children_right, tree.feature, tree.threshold, values)


def _voting(member: Any, classes: int) -> _Tree:
    shares = member.tree_.value[:, 0]
    values = np.zeros((len(shares), classes))
    values[:, member.classes_.astype(int)] = shares / shares.sum(axis=1, keepdims=True).clip(1e-300)
    return _scikit(member, values)


def _adaboost(model: Any, classes: int) -> Forest:
    votes = np.where(np.eye(classes), 1, -1 / (classes - 1)) / (classes - 1) / model.estimator_weights_.sum()
    trees = [_voting(member, classes) for member in model.estimators_]
    weighted = zip(trees, model.estimator_weights_, strict=False)
    forest = _joined(
        [tree._replace(values=weight * votes[tree.values.argmax(axis=1)]) for tree, weight in weighted]
    )
    forest.bias = np.zeros(classes)
    return forest


def _gradient(model: Any, x: Array) -> tuple[list[_Tree], Array]:
    members = model.estimators_.ravel()
    return [
        _scikit(m, m.tree_.value.ravel() * model.learning_rate) for m in members
    ], model.decision_function(x)


def _histogram(model: Any, x: Array) -> tuple[list[_Tree], Array]:
    tables = [predictor.nodes for stage in model._predictors for predictor in stage]
    return [
        _Tree(
            np.where(n["is_leaf"], -1, n["left"].astype(int)),
            n["right"],
            n["feature_idx"],
            n["num_threshold"],
            n["value"],
        )
        for n in tables
    ], model.decision_function(x)


def _xgboost(model: Any, x: Array) -> tuple[list[_Tree], Array]:
    trees = []
    booster = json.loads(model.get_booster().save_raw("json"))["learner"]["gradient_booster"]
    for tree in booster["model"]["trees"]:
        left, right, columns = (
            np.array(tree[name]) for name in ("left_children", "right_children", "split_indices")
        )
        # One array holds the leaves' values and the thresholds, below which XGBoost goes left.
        values = np.array(tree["split_conditions"], np.float32)
        trees.append(_Tree(left, right, columns, np.nextafter(values, np.float32(-np.inf)), values))
    return trees, model.predict(x, output_margin=True)


_BOOSTED = {
    "GradientBoostingClassifier": _gradient,
    "HistGradientBoostingClassifier": _histogram,
    "XGBClassifier": _xgboost,
}


def _joined(trees: list[_Tree]) -> Forest:
    left, right, columns, thresholds, values = map(np.concatenate, zip(*trees, strict=True))
    sizes = [len(tree.left) for tree in trees]
    starts = np.cumsum([0, *sizes[:-1]])
    split: Array = left >= 0
    numbers = np.where(split, np.cumsum(split) - 1, -np.cumsum(~split, dtype=np.int64)).astype(np.int32)
    children = (np.column_stack([left, right]) + np.repeat(starts, sizes)[:, None])[split]
    # Rounded down, a threshold splits float32 values exactly as before.
    rounded = thresholds[split].astype(np.float32)
    rounded = np.where(rounded > thresholds[split], np.nextafter(rounded, np.float32(-np.inf)), rounded)
    return Forest(
        numbers[starts],
        columns[split].astype(np.int32),
        rounded,
        numbers[children],
        values[~split].astype(np.float32),
    )
