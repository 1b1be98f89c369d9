"""A trained model: scoring, explaining, saving and loading."""

from __future__ import annotations

import dataclasses
import functools
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from sentinel.core.errors import SentinelError
from sentinel.core.findings import Verdict
from sentinel.host.contracts import Component, Extractor, Learner
from sentinel.host.host import Host
from sentinel.kernels import Array
from sentinel.model import archive, opaque
from sentinel.model.explanation import Driver, drivers
from sentinel.model.manifest import MAX_WIDTH, Manifest
from sentinel.model.novelty import Novelty
from sentinel.model.preparation import Preparation
from sentinel.model.scorers import Scorer, from_plain, to_plain
from sentinel.tables.names import quoted


@dataclass(eq=False, repr=False)
class Model:
    manifest: Manifest
    scorer: Scorer
    novelty: Novelty | None = None
    baseline: Scorer | None = None
    """The same learner without unlabelled rows. It is `scorer` itself where there were none."""
    seen: dict[str, Array] | None = None
    """Fingerprints of the "labelled" and the "unlabelled" training rows."""

    def __post_init__(self) -> None:
        manifest = self.manifest
        self.preparation = Preparation(manifest.features, manifest.categories)
        self.one_hot = Preparation(manifest.all_features, "onehot")
        self.classes = [use.name for use in manifest.classes]
        self.verdicts: dict[str, Verdict | None] = {use.name: use.verdict for use in manifest.classes}
        self.features = [feature.name for feature in manifest.all_features]
        """The columns that it needs: the classifier's, then those that only novelty sees."""
        self.snapshots: tuple[str, ...] = manifest.snapshots
        good = np.array([use.verdict == Verdict.TRUSTED for use in manifest.classes])
        self.trusted: Array = good if good.any() else ~good
        """The classes that count as usual traffic: all of them, if none is trusted."""

    @property
    def usual(self) -> dict[str, float | str | None]:
        """Each feature's typical value on trusted rows."""
        return self.manifest.usual

    def renamed(self, names: dict[str, str]) -> Model:
        """The same model, reading some features from columns of other names."""
        if not names:
            return self
        changes: dict[str, Any] = {
            part: [item.model_copy(update={"name": names.get(item.name, item.name)}) for item in features]
            for part in ("features", "novelty_features")
            for features in [getattr(self.manifest, part)]
        }
        changes["usual"] = {names.get(name, name): value for name, value in self.usual.items()}
        return dataclasses.replace(self, manifest=self.manifest.model_copy(update=changes))

    def trust(self, probabilities: Array) -> Array:
        """Each row's probability of being usual traffic."""
        if self.trusted.all():
            return np.ones(len(probabilities))
        return np.asarray(probabilities[:, self.trusted].sum(axis=1))

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The columns `predicted`, `confidence` and `novel`, on the index of `rows`."""
        best, confidence = np.empty(len(rows), np.int16), np.empty(len(rows))
        novel = np.zeros(len(rows), bool)
        same = not (self.preparation.categorical or self.manifest.novelty_features)
        for place, raw in self.one_hot.blocks(rows):
            x = self.preparation.matrix(raw[: len(self.preparation.features)])
            shares = self.scorer.predict_proba(x)
            best[place] = shares.argmax(axis=1)
            confidence[place] = shares[np.arange(len(x)), best[place]]
            if self.novelty:
                one_hot = x if same else self.one_hot.matrix(raw)
                novel[place] = self.novelty.flag(one_hot, self.trusted[best[place]], self.trust(shares))
        predicted = pd.Categorical.from_codes(best, pd.Index(self.classes), validate=False)
        return pd.DataFrame(
            {"predicted": predicted, "confidence": confidence, "novel": novel}, rows.index, copy=False
        )

    def probabilities(self, rows: pd.DataFrame, scorer: Scorer | None = None) -> Array:
        """A column for each of `classes`."""
        result = np.empty((len(rows), len(self.classes)))
        for place, raw in self.preparation.blocks(rows):
            result[place] = (scorer or self.scorer).predict_proba(self.preparation.matrix(raw))
        return result

    def explain(self, rows: pd.DataFrame, label: str) -> list[Driver]:
        """The features that most raised `label` on these rows, strongest first.

        A label that is not a class stands for novelty. The features are then those that set the rows apart
        from the nearest kind of usual traffic, beside that kind's values.
        """
        return drivers(self, rows, label, [np.arange(len(rows))])[0] if len(rows) else []

    def explain_groups(self, rows: pd.DataFrame, label: str, groups: list[Array]) -> list[list[Driver]]:
        """`explain` for each group of positions in `rows`, at far less cost than a call for each.

        Rows that an earlier model scored may lack some of this one's features. They get no drivers.
        """
        known = all(name in rows for name in self.features)
        return drivers(self, rows, label, groups) if known else [[] for _ in groups]

    @functools.cached_property
    def usual_row(self) -> Array:
        """`usual` as the classifier's unscaled values."""
        ((_, raw),) = self.preparation.blocks(pd.DataFrame([self.usual]))
        return raw[:, 0]

    def check(self, host: Host) -> None:
        """Refuse a host whose extractors would not give the features that the model learnt."""
        installed = host.classes(Extractor)
        for name, use in self.manifest.extractors.items():
            declared = [column.name for column in installed[name].columns] if name in installed else []
            if missing := [feature for feature in use.features if feature not in declared]:
                state = "no longer gives it" if name in installed else "is disabled or not installed"
                cause = f'needs {quoted(missing, 3)}, but the extractor "{name}" {state}'
            elif (version := installed[name].version) != use.version:
                cause = f'needs version {use.version} of the extractor "{name}", and this is {version}'
            else:
                now = settings_of(host.create(Extractor, name))
                if not (changed := [key for key, value in use.settings.items() if now.get(key) != value]):
                    continue
                cause = f"was trained with the setting {name}.{changed[0]} = {use.settings[changed[0]]!r}"
            raise SentinelError(f"The model {cause}. Restore that, or train again: sentinel train")

    def save(self, path: Path | str) -> None:
        weights: dict[str, Any] = {"model": to_plain(self.scorer), "seen": self.seen}
        if self.baseline:
            weights["baseline"] = "model" if self.baseline is self.scorer else to_plain(self.baseline)
        if self.novelty:
            weights["novelty"] = self.novelty.arrays()
        archive.write(Path(path), self.manifest.model_dump(mode="json"), weights)

    @classmethod
    def load(cls, path: Path | str, host: Host | None = None) -> Model:
        """Read and validate a model file. `host` supplies the learner, if the model needs its code."""
        path = Path(path)
        try:
            return cls._restore(path, host)
        except SentinelError:
            raise
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise SentinelError(f"Cannot read the model {path}: {error.strerror}.") from error
        except Exception as error:  # the file is untrusted, and may trip any library in any way
            raise SentinelError(
                f"{path} is damaged or not a sentinel model ({_cause(error)}). Make one with: sentinel train"
            ) from error

    @classmethod
    def _restore(cls, path: Path, host: Host | None) -> Model:
        described, weights = archive.read(path)
        manifest = Manifest.model_validate(described)
        restore_other = functools.partial(_restore_opaque, path, manifest, host)
        model = cls(manifest, from_plain(weights["model"], restore_other), seen=weights.get("seen"))
        if model.one_hot.width > MAX_WIDTH:
            raise ValueError("it has too many categories")
        if baseline := weights.get("baseline"):
            model.baseline = model.scorer if baseline == "model" else from_plain(baseline, restore_other)
        for scorer in model.scorer, model.baseline:
            if scorer:
                scorer.check(model.preparation.width, len(model.classes))
        if novelty := weights.get("novelty"):
            model.novelty = Novelty.from_arrays(novelty, model.one_hot.width)
        if model.seen and any(model.seen[kind].dtype != np.uint64 for kind in ("labelled", "unlabelled")):
            raise ValueError("its fingerprints are malformed")
        return model


def settings_of(component: Component) -> dict[str, Any]:
    """A component's settings as a manifest keeps them."""
    fields: Any = dataclasses.fields(component) if dataclasses.is_dataclass(component) else ()
    values = {field.name: getattr(component, field.name) for field in fields if field.init}
    return dict(to_jsonable_python(values, fallback=repr, inf_nan_mode="strings"))


def _restore_opaque(
    path: Path, manifest: Manifest, host: Host | None, kind: str, keeper: str, data: bytes
) -> Scorer:
    if kind != opaque.Opaque.kind:
        raise ValueError(f"its weights are of an unknown kind, {kind}")
    host = host or Host()
    # With the local settings, never the file's: a setting could name code to import.
    learner = host.create(Learner, manifest.learner) if manifest.learner in host.classes(Learner) else None
    if keeper == "learner":
        if learner is None:
            raise SentinelError(
                f'{path} needs the learner "{manifest.learner}". Install or enable its plugin.'
            )
        return opaque.Opaque(keeper, data, learner.load(data))
    for library, installed in opaque.libraries().items():
        if (needed := manifest.libraries[library]) != installed:
            raise SentinelError(
                f"{path} is tied to {library} {needed}, and {installed} is installed. "
                "Install that version, or train again: sentinel train"
            )
    return opaque.Opaque(keeper, data, opaque.unpack(data, learner))


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc'])) or 'manifest'}: {first['msg']}"
    return str(error)[:200] if isinstance(error, ValueError | zipfile.BadZipFile) else repr(error)[:200]
