"""From recordings to labelled rows."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from scripts.starter import made_attacks, made_everyday
from scripts.starter.recordings import Recording
from scripts.starter.scenes import Scene
from scripts.starter.views import views, write_packets
from sentinel import Host
from sentinel.capture.sources import read_captures
from sentinel.engine.featurizing import featurize
from sentinel_behaviour import Behaviour

FEATURES = [column.name for column in Behaviour.columns if column.role == "feature"]
INCONCLUSIVE = [column.name for column in Behaviour.columns if column.inconclusive]
ROWS_PER_VIEW = 60

UNCLEAR = "login_unclear >= 8"
UNDER_WAY = {
    "scan": "probed_ports >= 15",
    "sweep": "probed_share >= 0.5 and probed_ports < 15 and ("
    "probed_hosts >= 24 and probed_neighbours >= 24"
    " or probed_hosts >= 100 and probed_share >= 0.9 and probed_variety < 0.05"
    " and (probe != 'udp' or probed_alike >= 0.6))",
    "flood": "target_share >= 0.5 and probed_ports < 15 and ("
    "target_probes >= 600 or probe_rate >= 400"
    " or probe == 'ping' and target_sources >= 120"
    " or probe == 'reply' and target_sources >= 25 and target_packets >= 3000)",
    "guess": "login_failed_share >= 0.6 and (login_failed_sessions >= 5 or login_failures >= 20)"
    " or login_failed_share >= 0.4 and login_failures >= 60"
    " or login_retried_share >= 0.6 and login_retries >= 30 or " + UNCLEAR,
    "slow-http": "held_open >= 35 or held_unclear >= 35",
}
"""An attack's first connections are like anyone's. Only those that meet this get a label."""
IN_A_CROWD = "target_sources >= 20"
"""Under a flood of forged sources, nothing tells a real client's failed try from the flood."""
UNHEARD_MONITOR = "probe == 'ping' and probed_neighbours >= 20 and probed_share >= 0.5"
"""Nor does anything tell a monitor's pings from a sweep where the capture lacks the replies."""


def made_up(folder: Path, seed: int, draws: int) -> Iterator[Recording]:
    """So many scenes of each kind. Each takes the place of the last in `folder`."""
    kinds: dict[str, tuple[Callable[[Scene], list[str]], ...]] = {"normal": made_everyday.PLAYS}
    for label, plays in (kinds | made_attacks.PLAYS).items():
        for number, play in enumerate(plays * draws):
            scene = Scene(f"{seed} {label} {number}")
            actors = play(scene)
            path = scene.capture.write(folder / f"{label}-{play.__name__}.pcap")
            yield Recording(path, label, actors)


def examples(
    recording: Recording, host: Host, scratch: Path, chance: random.Random, most_views: int
) -> pd.DataFrame:
    """Labelled rows from the recording itself and from other views of it."""
    first, *others = views(recording, chance)
    parts = []
    for name, packets in first, *chance.sample(others, min(len(others), most_views - 1)):
        source = read_captures([write_packets(packets, scratch / "view.pcap")])
        batches = [batch.rows for batch in featurize(source, host, Counter(), kinds=[Behaviour], ids=False)]
        if sum(map(len, batches)):
            rows = _labelled(pd.concat(batches, ignore_index=True), recording)
            parts.append(varied(rows, ROWS_PER_VIEW, chance).assign(scene=recording.path.stem, view=name))
    return pd.concat(parts) if parts else pd.DataFrame()


def varied(rows: pd.DataFrame, most: int, chance: random.Random) -> pd.DataFrame:
    """Of each class, rows that differ in magnitude, so that an attack's start weighs as its bulk does."""
    rows = rows.sample(frac=1, random_state=chance.getrandbits(32))
    numbers = rows[FEATURES].select_dtypes("number")
    scale = np.where(numbers.dtypes == np.float32, 8, 1)  # shares
    coarse = pd.DataFrame(np.round(2 * np.log2(1 + numbers * scale))).join(rows[["label", "probe", "event"]])
    return rows[~coarse.duplicated().to_numpy()].groupby("label").head(most)


def _labelled(rows: pd.DataFrame, recording: Recording) -> pd.DataFrame:
    if recording.label == "normal":
        return rows.query(f"not ({UNHEARD_MONITOR}) and not ({UNCLEAR})")[["event", *FEATURES]].assign(
            label="normal"
        )
    acting = rows["sender_ip"].isin(recording.actors)
    attack = rows[acting].query(UNDER_WAY[recording.label]).assign(label=recording.label)
    others = rows[~acting].query(f"not {IN_A_CROWD}").assign(label="normal")
    # What is left of an attack without its inconclusive features must not be enough for a verdict.
    calm = attack.assign(**dict.fromkeys(INCONCLUSIVE, 0))
    twins = calm.drop(calm.query(UNDER_WAY[recording.label]).index).assign(label="normal")
    return pd.concat([attack, others, twins], ignore_index=True)[["event", *FEATURES, "label"]]
