"""Starting a set of actions."""

from collections.abc import Iterable
from contextlib import ExitStack

from sentinel.core.errors import SentinelError
from sentinel.host.contracts import Action


def open_all(actions: Iterable[Action]) -> None:
    """Open every action, or leave none open."""
    with ExitStack() as opened:
        for action in actions:
            try:
                action.open()
            except SentinelError:
                raise
            except Exception as error:
                raise SentinelError(
                    f'The action "{action.name}" cannot start: {error!r}. '
                    "Check its settings, or add it to plugins.disabled."
                ) from error
            opened.callback(action.close)
        opened.pop_all()
