"""From labelled rows to the model and the seed table in the package."""

import random
from typing import Any

import pandas as pd

from scripts.starter.examples import FEATURES, varied
from sentinel import Host, Learner, Training
from sentinel.model import starter
from sentinel.model.model import Model
from sentinel.training.training import train

SEEDS_PER_SCENE = 130


class SmallForest(Learner):
    """Few trees, because every row of every capture passes through each."""

    name = "small-forest"

    def build(self, training: Training) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(
            12, max_depth=14, max_features=0.7, min_samples_leaf=3, random_state=training.seed
        )


def write_starter(rows: pd.DataFrame, host: Host) -> Model:
    columns = ["label", "event", *FEATURES]
    model = train(
        [rows[columns]], host=host, learner=SmallForest(), seeds=False, baseline=False, novelty_budget=0
    )
    model.save(starter.MODEL)
    chance = random.Random(0)
    samples = [
        varied(scene, SEEDS_PER_SCENE if made else SEEDS_PER_SCENE // 10, chance)
        for (_, made), scene in rows.groupby(["scene", "made_up"])
    ]
    pd.concat(samples)[columns].to_parquet(starter.SEEDS, index=False, compression="zstd")
    return model


def score(model: Model, rows: pd.DataFrame) -> pd.DataFrame:
    """How the rows of each class are predicted."""
    return pd.crosstab(rows["label"], model.predict(rows)["predicted"].to_numpy(), colnames=["predicted"])
