import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin


class Reader(ClassifierMixin, BaseEstimator):
    def __init__(self, column=0):
        self.column = column

    def fit(self, x, y):
        self.rows_ = len(x)
        return self

    def predict_proba(self, x):
        return np.column_stack([1 - x[:, self.column], x[:, self.column]])


@pytest.fixture
def reader():
    """A classifier for cases worked out on paper: one column of a row is its probability of class 1."""
    return Reader
