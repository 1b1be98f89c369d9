"""Why a row of evidence may not lead to a block. A row's `doubt` is a position in `DOUBTS`."""

DOUBTS = (
    "",
    "the model is not confident enough",
    "an honest client can look the same",
    "the verdict rests on counts that forged packets can move",
    "this is only suspicious, and a block needs a malicious class or finding",
    "a class without a verdict never blocks (train with --verdict)",
    "novelty never blocks",
)
NONE, UNSURE, INCONCLUSIVE, MOVABLE, MILD, NO_VERDICT, NOVELTY = range(len(DOUBTS))
TOO_LITTLE = "there is too little evidence so far"
TOO_LITTLE_VERIFIED = "too little of the evidence is verified so far"
FORGEABLE = "the evidence could be forged (--block-unverified blocks on it)"
ALERTS_ONLY = "this class never blocks"
SUMMED = "it stands for many senders, which could be forged"
