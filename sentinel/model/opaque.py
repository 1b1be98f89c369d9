"""Estimators that are not plain arrays: kept by their learner, or by skops.

skops runs no code from a file, but it believes the arrays in it, and compiled code indexes with those
unchecked. So only classes that predict in plain NumPy are loaded, and the few others after a check.
"""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np

from sentinel.host.contracts import Learner
from sentinel.kernels import Array
from sentinel.model import archive
from sentinel.model.scorers import normalised

_TREE = "sklearn.tree._tree.Tree"
_SAFE_MODULES = (
    "calibration decomposition._pca discriminant_analysis dummy ensemble._bagging ensemble._forest "
    "ensemble._stacking ensemble._voting ensemble._weight_boosting feature_selection impute._base "
    "linear_model multiclass naive_bayes neural_network._multilayer_perceptron "
    "neural_network._stochastic_optimizers pipeline preprocessing._data preprocessing._label "
    "semi_supervised._self_training svm._classes tree._classes utils._bunch covariance "
    "neighbors._classification frozen._frozen"
)
_SAFE = tuple(f"sklearn.{module}." for module in _SAFE_MODULES.split())
_SAFE += ("sklearn.kernel_approximation.Nystroem", "sklearn.kernel_approximation.RBFSampler")
_QUIET = {"n_jobs": None, "verbose": 0}
_PLAIN = ("builtins.", "numpy.", "collections.")
"""Of these, skops loads only the types on its own list."""


class UnsafeError(ValueError):
    """An estimator holds something that may not be loaded."""


@dataclass
class Opaque:
    kind: ClassVar[str] = "opaque"
    keeper: str
    """Either "learner" or "skops"."""
    data: bytes
    estimator: Any = field(repr=False)

    def check(self, width: int, classes: int) -> None:
        if self.predict_proba(np.zeros((2, width), np.float32)).shape != (2, classes):
            raise ValueError("the estimator does not give the classes")

    def predict_proba(self, x: Array) -> Array:
        return normalised(np.nan_to_num(np.asarray(self.estimator.predict_proba(x), float)).clip(0, 1))


def libraries() -> dict[str, str]:
    """What a model kept by skops is tied to."""
    return {"scikit-learn": version("scikit-learn")}


def pack(estimator: Any, learner: Learner) -> Opaque:
    import skops.io

    for part in _parts(estimator):
        if "_fit_X" in vars(part):  # a search tree is compiled code's own array of indices
            part.set_params(algorithm="brute").fit(part._fit_X, part.classes_[part._y])
    data = skops.io.dumps(estimator)
    return Opaque("skops", data, unpack(data, learner))


def unpack(data: bytes, learner: Learner | None) -> Any:
    """The estimator. Classes from the package of `learner`, which is installed code, are allowed too."""
    import skops.io

    own = () if learner is None else (type(learner).__module__.partition(".")[0] + ".",)
    with archive.opened(io.BytesIO(data)) as content:
        # Or each of a model's estimators could unpack to the limit of the whole file.
        if sum(each.file_size for each in content.infolist()) > len(data):
            raise ValueError("it holds a compressed estimator")
        schema = json.loads(archive.member(content, "schema.json", archive.MAX_JSON_BYTES))
    estimator = skops.io.loads(data, trusted=sorted(set(_safe_types(schema, own))))
    for part in _parts(estimator):
        # The file must not choose how many processes start, or print among the results.
        vars(part).update({name: value for name, value in _QUIET.items() if name in vars(part)})
        _check_trees(part)
        if "support_vectors_" in vars(part):
            _check_machine(part)
        if "_fit_X" in vars(part):
            part.set_params(algorithm="brute").fit(part._fit_X, part.classes_[part._y])
    return estimator


def _is_safe(name: str, own: tuple[str, ...]) -> bool:
    """A class that a safe module defines, and not anything else that it happens to import."""
    from sklearn.base import BaseEstimator

    module, _, attribute = name.rpartition(".")
    if "__" in module or not name.startswith((_TREE, *_SAFE, *own)):
        return False
    found = getattr(import_module(module), attribute, None)
    defined = isinstance(found, type) and found.__module__ == module
    return defined and (name.startswith("sklearn.") or issubclass(found, BaseEstimator))  # type: ignore[arg-type]


def _safe_types(node: Any, own: tuple[str, ...], holder: str = "it") -> Iterator[str]:
    """The types in a skops schema that skops must be told to trust.

    The outermost one that is not safe is refused, since that is the one that the user chose. So is any
    function: the file would choose its arguments.
    """
    if isinstance(node, dict):
        if "__loader__" in node:
            name, loadable = f"{node['__module__']}.{node['__class__']}", node["__loader__"] in _LOADERS
            plain = name.startswith(_PLAIN)
            if not (loadable and (plain or _is_safe(name, own))):
                what = f"the function {name}" if node["__loader__"] == "FunctionNode" else f"a {name}"
                raise UnsafeError(f"{holder} holds {what}, which is not known to be safe to load")
            if not plain:
                holder = f"its {node['__class__']}"
                yield name
        node = list(node.values())
    if isinstance(node, list):
        for item in node:
            yield from _safe_types(item, own, holder)


_LOADERS = {
    f"{kind}Node"
    for kind in (
        *("Object", "Tree", "Dict", "List", "Set", "Tuple", "Json", "Type", "Slice", "Bytes", "Cached"),
        *("NdArray", "MaskedArray", "DType", "RandomState", "RandomGenerator"),
    )
}


def _parts(root: Any) -> Iterator[Any]:
    """Every object inside an estimator."""
    seen, waiting = set(), [root]
    while waiting:
        part = waiting.pop()
        if id(part) in seen or isinstance(part, type):
            continue
        seen.add(id(part))
        if isinstance(part, dict):
            waiting += part.values()
        elif isinstance(part, list | tuple | set):
            waiting += part
        elif isinstance(part, np.ndarray):
            waiting += part.ravel().tolist() if part.dtype == object else []
        elif hasattr(part, "__dict__"):
            yield part
            waiting += [value for name, value in vars(part).items() if name != "tree_"]
        elif type(part).__name__ == "Tree":
            raise ValueError("a tree has no estimator to check its input")


def _check_trees(owner: Any) -> None:
    """Its owner checks the width of the input against `n_features_in_`, so that bounds a tree's columns."""
    if (tree := getattr(owner, "tree_", None)) is None:
        return
    if f"{type(tree).__module__}.{type(tree).__name__}" != _TREE or not 0 < tree.node_count == tree.capacity:
        raise ValueError("a tree is malformed")
    split = tree.children_left != -1
    children = np.column_stack([tree.children_left, tree.children_right])[split]
    if not ((children > np.flatnonzero(split)[:, None]) & (children < tree.node_count)).all():
        raise ValueError("a tree leads outside its arrays")
    if not ((tree.feature[split] >= 0) & (tree.feature[split] < owner.n_features_in_)).all():
        raise ValueError("a tree reads a column that is not there")


def _check_machine(svm: Any) -> None:
    """libsvm takes the size of each of these arrays from another."""
    classes, (vectors, width) = len(svm._n_support), svm.support_vectors_.shape
    pairs = (classes * (classes - 1) // 2,)
    if not (
        type(svm).__name__ in ("SVC", "NuSVC")
        and "_impl" not in vars(svm)
        and svm.kernel in ("linear", "poly", "rbf", "sigmoid")
        and svm._sparse is False
        and classes > 1
        and (svm._n_support >= 0).all()
        and svm._n_support.sum() == len(svm.support_) == vectors
        and width == svm.n_features_in_
        and svm._dual_coef_.shape == (classes - 1, vectors)
        and svm._intercept_.shape == pairs
        and svm._probA.shape == svm._probB.shape
        and (svm._probA.shape == pairs or not hasattr(svm, "predict_proba"))
    ):
        raise ValueError("a support vector machine is malformed")
