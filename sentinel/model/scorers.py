"""Fitted classifiers as plain arrays, which need no library to score and no trust to load."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from sentinel.kernels import Array
from sentinel.model.kernels import add_leaves


class Scorer(Protocol):
    kind: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def check(self, width: int, classes: int) -> None:
        """Raise ValueError unless it is safe to score a matrix of this width."""

    def predict_proba(self, x: Array) -> Array: ...


@dataclass
class Forest:
    """Trees whose leaves are added up: as probabilities, or, with a `bias`, as logits."""

    kind: ClassVar[str] = "forest"
    roots: Array
    columns: Array
    thresholds: Array
    children: Array
    """For each split, where a value up to the threshold goes, and where a greater one does."""
    leaves: Array
    bias: Array | None = None

    def check(self, width: int, classes: int) -> None:
        splits = len(self.columns)
        _expect(self.roots, np.int32, len(self.roots))
        _expect(self.columns, np.int32, splits)
        _expect(self.thresholds, np.float32, splits)
        _expect(self.children, np.int32, splits, 2)
        _expect(self.leaves, np.float32, len(self.leaves), classes)
        nodes = np.concatenate([self.roots, self.children.ravel()])
        _require(len(self.roots) > 0, "a forest has no tree")
        _require(
            ((self.columns >= 0) & (self.columns < width)).all(), "a tree reads a column that is not there"
        )
        _require(((nodes < splits) & (~nodes < len(self.leaves))).all(), "a tree leads outside its arrays")
        # Every step leads to a later split, so every walk ends.
        _require(
            ((self.children < 0) | (self.children > np.arange(splits)[:, None])).all(), "a tree has a loop"
        )
        _require(len(np.unique(nodes)) == len(nodes), "trees share a node")
        if self.bias is None:
            _require((self.leaves >= 0).all(), "a probability is negative")
        else:
            _expect(self.bias, np.float64, classes)

    def sums(self, x: Array) -> Array:
        out = np.zeros((len(x), self.leaves.shape[1]))
        work = np.empty((3, 256), np.int32)
        add_leaves(x, self.roots, self._splits, self._splits.view(np.float32), self.leaves, work, out)
        return out

    @cached_property
    def _splits(self) -> Array:
        """Side by side, so that a step reads one cache line."""
        return np.column_stack([self.columns, self.thresholds.view(np.int32), self.children]).ravel()

    def predict_proba(self, x: Array) -> Array:
        return normalised(self.sums(x)) if self.bias is None else _softmax(self.sums(x) + self.bias)


@dataclass
class Steps:
    """Logits that are a sum of one step function for each column: any number of stumps comes to this."""

    kind: ClassVar[str] = "steps"
    columns: list[int]
    edges: list[Array]
    scores: list[Array]

    def check(self, width: int, classes: int) -> None:
        _require(len(self.columns) > 0, "there is no stump")
        for column, edges, scores in zip(self.columns, self.edges, self.scores, strict=True):
            _require(
                isinstance(column, int) and 0 <= column < width, "a stump reads a column that is not there"
            )
            _expect(edges, np.float64, len(edges))
            _expect(scores, np.float64, len(edges) + 1, classes)

    def predict_proba(self, x: Array) -> Array:
        logits = np.zeros((len(x), self.scores[0].shape[1]))
        for column, edges, scores in zip(self.columns, self.edges, self.scores, strict=True):
            logits += scores.take(np.searchsorted(edges, x[:, column]), axis=0)
        return _softmax(logits)


@dataclass
class Layers:
    """A linear model or, with ReLU between several layers, a perceptron."""

    kind: ClassVar[str] = "layers"
    weights: list[Array]
    biases: list[Array]
    one_against_rest: bool = False

    def check(self, width: int, classes: int) -> None:
        for weights, bias in zip(self.weights, self.biases, strict=True):
            _require(len(bias) <= 8192, "a layer is too wide")
            _expect(bias, np.float64, len(bias))
            _expect(weights, np.float64, width, len(bias))
            width = len(bias)
        _require(len(self.weights) > 0 and width == classes, "the last layer does not give the classes")

    def predict_proba(self, x: Array) -> Array:
        for index, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = (np.maximum(x, 0) if index else x) @ weights + bias
        return _softmax(-np.logaddexp(0, -x) if self.one_against_rest else x)


@dataclass
class Blend:
    """A weighted mean of probabilities."""

    kind: ClassVar[str] = "blend"
    members: list[Scorer]
    weights: Array

    def check(self, width: int, classes: int) -> None:
        _expect(self.weights, np.float64, len(self.members))
        _require((self.weights >= 0).all() and self.weights.any(), "a weight is wrong")
        _require(self._depth() <= 8, "blends are nested too deeply")
        for member in self.members:
            member.check(width, classes)

    def _depth(self) -> int:
        return 1 + max((member._depth() for member in self.members if isinstance(member, Blend)), default=0)

    def predict_proba(self, x: Array) -> Array:
        shares = zip(self.weights / self.weights.sum(), self.members, strict=True)
        return np.asarray(sum(share * member.predict_proba(x) for share, member in shares))


def to_plain(scorer: Scorer) -> dict[str, Any]:
    fields = {field.name: getattr(scorer, field.name) for field in dataclasses.fields(scorer) if field.repr}
    if isinstance(scorer, Blend):
        fields["members"] = [to_plain(member) for member in scorer.members]
    return {"kind": scorer.kind, **fields}


def from_plain(plain: dict[str, Any], other: Callable[..., Scorer]) -> Scorer:
    """Undo `to_plain`; `check` must follow. `other` loads what is not made of arrays."""
    fields = {name: value for name, value in plain.items() if name != "kind"}
    if plain["kind"] == Blend.kind:
        fields["members"] = [from_plain(member, other) for member in plain["members"]]
    kinds: dict[str, Callable[..., Scorer]] = {kind.kind: kind for kind in (Forest, Steps, Layers, Blend)}
    return kinds[plain["kind"]](**fields) if plain["kind"] in kinds else other(**plain)


def normalised(shares: Array) -> Array:
    shares = shares + 1e-300  # all zeros become equal shares
    result: Array = shares / np.einsum("ij->i", shares)[:, None]
    return result


def _softmax(logits: Array) -> Array:
    return normalised(np.exp(logits - logits.max(axis=1, keepdims=True)))


def _expect(array: Array, kind: type, *shape: int) -> None:
    _require(
        isinstance(array, np.ndarray) and array.dtype == kind and array.shape == shape,
        "an array has the wrong shape",
    )
    _require(np.isfinite(array).all(), "a weight is not a number")


def _require(holds: object, flaw: str) -> None:
    if not holds:
        raise ValueError(flaw)
