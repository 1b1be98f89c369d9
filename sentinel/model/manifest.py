"""What a model file says about its model. A later format may add fields, but only with defaults."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from sentinel.core.findings import Verdict

MAX_FEATURES, MAX_WIDTH = 10_000, 100_000
"""The width counts a column for each category."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class Feature(_Frozen):
    name: str
    categories: Annotated[list[str], Field(min_length=1, max_length=1000)] | None = None
    """None for a number, which the other fields describe."""
    fill: float = 0
    """Stands in for a missing value."""
    gaps: bool = False
    """A second column says whether the value was missing."""
    most: float = 1
    """Stands in for infinity."""
    mean: float = Field(default=0, ge=-1000, le=1000)
    spread: float = Field(default=1, ge=1e-12)
    """With `mean`, of the signed logarithms."""


class ExtractorUse(_Frozen):
    version: int
    settings: dict[str, JsonValue]
    features: list[str]


class ClassUse(_Frozen):
    name: str
    verdict: Verdict | None
    labels: int
    seeds: int = 0
    pseudo_labels: int = 0


class Estimate(_Frozen):
    """The learner's score with labels only, cross-validated on distinct labelled rows."""

    accuracy: float
    f1: float
    rows: int


class Manifest(_Frozen):
    features: list[Feature] = Field(min_length=1, max_length=MAX_FEATURES)
    novelty_features: list[Feature] = Field(default=[], max_length=MAX_FEATURES)
    """More, which the novelty test sees and the classifier does not. Since format 2."""
    categories: Literal["onehot", "codes"]
    usual: dict[str, float | str | None]
    classes: list[ClassUse] = Field(min_length=2, max_length=1000)
    extractors: dict[str, ExtractorUse]
    snapshots: tuple[Literal["start", "update", "end"], ...] = Field(min_length=1)
    learner: str
    settings: dict[str, JsonValue]
    seed: int
    label_column: str | None = None
    kdd_classes: bool = False
    unlabelled: int = 0
    stopped: str | None = None
    """Why self-training ended."""
    baseline: Estimate | None = None
    novelty_budget: float = 0
    libraries: dict[str, str] = {}
    """The versions to which a part of the model is tied."""

    @property
    def all_features(self) -> list[Feature]:
        return [*self.features, *self.novelty_features]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len({use.name for use in self.classes}) < len(self.classes):
            raise ValueError("a class is listed twice")
        if list(self.usual) != [feature.name for feature in self.all_features]:
            raise ValueError("the usual values are not those of the features")
        if any(isinstance(self.usual[f.name], str) for f in self.all_features if f.categories is None):
            raise ValueError("a number's usual value is text")
        return self
