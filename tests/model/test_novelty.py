import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentinel.model.novelty import FEWEST_ROWS, Novelty


def traffic(count, seed):
    """Two kinds of row. The last feature never varies."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 6)) + 6 * rng.integers(2, size=(count, 1))
    x[:, -1] = 0
    return x.astype(np.float32)


def flagged(novelty, x, trusted=True, trust=1.0):
    return novelty.flag(x, np.full(len(x), trusted), np.broadcast_to(trust, len(x)))


def fitted(x, budget=0.02, **options):
    return Novelty.fit(x, np.ones(len(x), bool), budget, **options)


@pytest.fixture(scope="module")
def novelty():
    return fitted(traffic(3000, 0), trust=np.random.default_rng(0).beta(9, 1, 3000))


@pytest.mark.parametrize("budget", [0.01, 0.05])
@pytest.mark.parametrize("rated", [False, True])
def test_new_usual_traffic_is_flagged_at_about_the_budget(budget, rated):
    trust = np.random.default_rng(0).beta(9, 1, 26_000)
    novelty = fitted(traffic(6000, 0), budget, trust=trust[:6000] if rated else None)
    assert 0.4 * budget < flagged(novelty, traffic(20_000, 1), trust=trust[6000:]).mean() < 1.3 * budget


def test_the_budget_holds_when_the_labels_went_to_the_doubtful_rows():
    trust = np.random.default_rng(0).beta(9, 1, 26_000)
    unlabelled = np.where(trust[:6000] > np.quantile(trust, 0.1), trust[:6000], np.nan)
    novelty = fitted(traffic(6000, 0), 0.02, trust=unlabelled)
    assert 0.01 < flagged(novelty, traffic(20_000, 1), trust=trust[6000:]).mean() < 0.026


def test_a_new_mix_of_usual_values_is_novel_however_sure_the_model_is(novelty):
    assert flagged(novelty, np.array([[0, 6, 0, 6, 0, 0], [0, 0, 0, 0, 0, 1]])).all()


def test_doubt_makes_more_rows_novel_but_never_an_ordinary_one(novelty):
    x = traffic(2000, 1)
    sure, doubted = flagged(novelty, x), flagged(novelty, x, trust=0.0)
    assert (doubted >= sure).all()
    assert sure.mean() < 0.02 < doubted.mean() < 0.55


def test_a_known_attack_is_not_novel_unless_the_model_takes_it_for_trusted():
    novelty = Novelty.fit(np.r_[traffic(600, 0), traffic(600, 1) + 20], np.arange(1200) < 600)
    attack = traffic(500, 2) + 20
    assert flagged(novelty, attack, trusted=False).mean() < 0.05
    assert flagged(novelty, attack, trusted=True).all()
    assert flagged(novelty, attack + 20, trusted=False).all()


@pytest.mark.filterwarnings("error")
def test_one_feature_keeps_the_budget_whatever_the_seed():
    x = np.random.default_rng(0).lognormal(size=(300, 1)).astype(np.float32)
    assert max(flagged(fitted(x, seed=seed), x).mean() for seed in range(65)) < 0.05


def test_traffic_that_never_varies_is_not_novel_itself():
    novelty = fitted(np.ones((200, 3)))
    assert flagged(novelty, np.array([[1, 1, 1], [1, 1, 3]])).tolist() == [False, True]


def test_there_is_none_with_too_few_rows_or_no_budget():
    assert fitted(traffic(FEWEST_ROWS - 1, 0)) is None
    assert fitted(traffic(500, 0), budget=0) is None


@given(st.integers(0, 300))
def test_flags_survive_storing_and_do_not_depend_on_batches(novelty, cut):
    x, restored = traffic(300, 1) * 1.1, Novelty.from_arrays(novelty.arrays(), 6)
    assert np.array_equal(np.r_[flagged(restored, x[:cut]), flagged(restored, x[cut:])], flagged(novelty, x))


@pytest.mark.parametrize("name", ["centres", "precisions", "offsets", "trusts", "limits"])
@pytest.mark.parametrize(
    "damage",
    [lambda a: a[1:], lambda a: a[None], lambda a: a * np.nan, lambda a: a.astype(int), lambda a: None, str],
)
def test_damaged_arrays_are_refused(novelty, name, damage):
    arrays = novelty.arrays()
    arrays[f"trusted_{name}"] = damage(arrays[f"trusted_{name}"])
    with pytest.raises(ValueError, match="novelty"):
        Novelty.from_arrays(arrays, 6)


def test_arrays_for_another_width_are_refused(novelty):
    with pytest.raises(ValueError, match="novelty"):
        Novelty.from_arrays(novelty.arrays(), 7)
