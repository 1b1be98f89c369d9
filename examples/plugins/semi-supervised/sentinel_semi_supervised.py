"""Any of scikit-learn's semi-supervised estimators labels the rows, and a forest learns the result.

A forest scores quickly, and is stored as plain arrays that every later release opens.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from sentinel import Learner, hookimpl

SENTINEL_API = 1


@dataclass
class SemiSupervised(Learner):
    name = "semi_supervised"
    estimator: Literal["LabelSpreading", "LabelPropagation", "SelfTrainingClassifier"] = "LabelSpreading"
    params: dict[str, Any] = field(default_factory=dict)

    def build(self, training):
        from sklearn import base, ensemble, semi_supervised

        forest = ensemble.ExtraTreesClassifier(30, max_leaf_nodes=1024, random_state=training.seed)
        # The default kernel needs memory for every pair of rows.
        usual = {"kernel": "knn"} if self.estimator.startswith("Label") else {"estimator": base.clone(forest)}
        return Taught(getattr(semi_supervised, self.estimator)(**usual | self.params), forest)


class Taught:
    def __init__(self, teacher, forest):
        self.teacher, self.estimator_ = teacher, forest  # sentinel stores only `estimator_`

    def fit(self, x, y):
        labels = self.teacher.fit(x, y).transduction_.copy()
        if hasattr(self.teacher, "label_distributions_"):  # a row that no label reached stays unlabelled
            labels[~(self.teacher.label_distributions_.sum(axis=1) > 0)] = -1
        labels[y >= 0] = y[y >= 0]
        self.transduction_ = labels
        self.classes_ = self.estimator_.fit(x[labels >= 0], labels[labels >= 0]).classes_
        return self

    def predict_proba(self, x):
        return self.estimator_.predict_proba(x)


@hookimpl
def sentinel_learners():
    return [SemiSupervised]
