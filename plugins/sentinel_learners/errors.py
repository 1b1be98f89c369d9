"""What the learners raise."""

from sentinel import SentinelError


class LearnerError(SentinelError, ValueError):
    """Unusable labels or settings. It is a ValueError too, as scikit-learn's users expect."""


def require(holds: bool, setting: str, value: object, expected: str) -> None:
    if not holds:
        raise LearnerError(f'The learner\'s setting "{setting}" is {value!r}. It must be {expected}.')
