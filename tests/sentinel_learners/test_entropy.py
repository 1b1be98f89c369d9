import numpy as np
import pytest

from sentinel_learners import EntropyClassifier

# The probability of class 1, and a category. Every probability occurs once, and so adds 3/8 of a bit.
# Categories that fill a half or a quarter of the rows add 1/2, and those that fill an eighth add 3/8.
ROWS = [[0.30, 0], [0.10, 0], [0.20, 0], [0.40, 0], [0.01, 1], [0.85, 2], [0.65, 2], [0.98, 3]]


@pytest.fixture
def sift(reader):
    def fit(rows=ROWS, **settings):
        x = np.array([[0, 0], [1, 0], *rows])
        return EntropyClassifier(reader(), **settings).fit(x, [0, 1] + [-1] * len(rows))

    return fit


def added(fitted):
    return np.flatnonzero(fitted.labeled_iter_[2:] == 1).tolist()


def test_the_worked_case_adds_the_most_confident_of_the_usual_rows(sift):
    # Class 0 has mean 0.85 and deviation 0.05, class 1 has 0.833 and 0.059: the two surest rows lie outside.
    fitted = sift(share=3 / 8)
    assert fitted.entropy_[2:] == pytest.approx([0.875] * 4 + [0.75, 0.875, 0.875, 0.75])
    assert fitted.transduction_[2:].tolist() == [-1, 0, 0, -1, -1, 1, -1, -1]
    assert fitted.estimator_.rows_ == 5
    assert fitted.termination_condition_ == "max_iter"


def test_each_class_has_its_own_range(sift):
    # The odd row of class 0 is 2 deviations out, and that of class 1 is 1.41.
    assert added(sift(share=1, deviations=1.5)) == [0, 1, 2, 3, 5, 6, 7]


def test_the_other_reading_filters_on_the_predicted_probabilities(sift):
    # Class 0: 0.88, 0.47, 0.72, 0.97, 0.08 (0.62 +- 0.32). Class 1: 0.61, 0.93, 0.14 (0.56 +- 0.33).
    fitted = sift(entropy="prediction", share=1)
    assert fitted.entropy_[2:] == pytest.approx([0.88, 0.47, 0.72, 0.97, 0.08, 0.61, 0.93, 0.14], abs=0.005)
    assert added(fitted) == [0, 1, 2, 5]


@pytest.mark.parametrize(("rows", "most"), [(16, 0), (17, 1), (50, 3), (1000, 60)])
def test_copies_of_one_row_do_not_break_the_six_percent_cap(sift, rows, most):
    fitted = sift([[0.1, 0]] * rows)
    assert added(fitted) == list(range(most))
    assert fitted.termination_condition_ == ("max_iter" if most else "no_change")


def test_a_flood_of_sure_rows_leaves_the_other_class_its_part(sift):
    assert added(sift([[1, 0]] * 150 + [[0.2, 0]] * 50)) == [*range(9), 150, 151, 152]
