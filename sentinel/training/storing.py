"""Chooses the most lasting form in which a fitted estimator can be kept."""

from typing import Any

import numpy as np

from sentinel.core.errors import PluginError, SentinelError
from sentinel.host.contracts import Learner
from sentinel.kernels import Array
from sentinel.model import opaque
from sentinel.model.scorers import Blend, Layers, Scorer, Steps
from sentinel.training.trees import as_forest

_TOLERANCE = 1e-3


def stored(estimator: Any, learner: Learner, x: Array, classes: int) -> Scorer:
    """A scorer that has given the estimator's own probabilities on a sample of `x`."""
    x = np.ascontiguousarray(x[:: len(x) // 300 + 1])
    try:
        if (data := learner.dump(estimator)) is not None:
            scorer: Scorer = opaque.Opaque("learner", data, learner.load(data))
        else:
            scorer = _converted(estimator, learner, x, classes)
        if not _agrees(scorer, estimator, x, classes):
            raise ValueError("it predicts something else once it is stored")
    except SentinelError:
        raise
    except Exception as error:
        raise PluginError(
            f'The model of the learner "{learner.name}" cannot be stored safely: {error}. '
            "Choose another classifier, or give the learner its own dump and load."
        ) from error
    return scorer


def _converted(estimator: Any, learner: Learner, x: Array, classes: int) -> Scorer:
    """Plain arrays where they give the same probabilities; otherwise skops."""

    if type(estimator).__name__ == "FrozenEstimator":  # it shows its estimator's attributes as its own
        return _converted(estimator.estimator, learner, x, classes)

    def blend(members: Any, weights: Any) -> Scorer:
        scorers = [_converted(member, learner, x, classes) for member in members]
        return Blend(scorers, np.ones(len(scorers)) if weights is None else np.array(weights, float))

    def plain() -> Scorer | None:
        if hasattr(estimator, "portable"):
            form = estimator.portable()
            if form["kind"] == Blend.kind:
                return blend(form["members"], form.get("weights"))
            edges, scores = ([np.array(part, float) for part in form[name]] for name in ("edges", "scores"))
            return Steps(list(map(int, form["columns"])), edges, scores)
        if type(estimator).__name__ == "VotingClassifier":
            return blend(estimator.estimators_, estimator.weights)
        if hasattr(estimator, "best_estimator_"):
            return _converted(estimator.best_estimator_, learner, x, classes)
        if hasattr(estimator, "estimator_") and not hasattr(estimator, "estimators_"):
            return _converted(estimator.estimator_, learner, x, classes)
        return as_forest(estimator, x, classes) or _as_layers(estimator, classes)

    # On the training rows alone, where both are sure, two different models can agree.
    probes = np.concatenate([x, np.random.default_rng(0).permuted(x, axis=0)])
    inner = None
    try:
        scorer = plain()
        if scorer and _agrees(scorer, estimator, x if _is_opaque(scorer) else probes, classes):
            return scorer
    except opaque.UnsafeError as error:
        inner = error
    except (AttributeError, LookupError, ValueError):  # a variant that the arrays cannot express
        pass
    try:
        return opaque.pack(estimator, learner)
    except opaque.UnsafeError as error:  # a wrapper is not to blame for the classifier in it
        raise inner or error from None


def _is_opaque(scorer: Scorer) -> bool:
    """Whether an estimator is still in it, which may refuse rows that are unlike any it has seen."""
    if isinstance(scorer, Blend):
        return any(map(_is_opaque, scorer.members))
    return isinstance(scorer, opaque.Opaque)


def _as_layers(model: Any, classes: int) -> Layers | None:
    if hasattr(model, "coefs_"):
        weights, biases = list(model.coefs_), list(model.intercepts_)
    elif hasattr(model, "coef_"):
        weights, biases = [model.coef_.T], [np.ravel(model.intercept_)]
    else:
        return None
    single = len(biases[-1]) == 1
    if single:  # two classes share one logit
        weights[-1], biases[-1] = weights[-1] * [0, 1], biases[-1] * [0, 1]
    return Layers(
        [np.ascontiguousarray(part, float) for part in weights],
        [np.array(part, float) for part in biases],
        one_against_rest=type(model).__name__ == "SGDClassifier" and not single,
    )


def _agrees(scorer: Scorer, estimator: Any, x: Array, classes: int) -> bool:
    scorer.check(x.shape[1], classes)
    return np.allclose(scorer.predict_proba(x), estimator.predict_proba(x), rtol=0, atol=_TOLERANCE)
