"""What is different when the input is a log."""

import logging
from collections.abc import Collection
from fnmatch import fnmatchcase

from sentinel.core.rows import PAYLOAD
from sentinel.detection.traits import cannot_show
from sentinel.features.extraction import declared_columns
from sentinel.host.host import Host
from sentinel.model.model import Model
from sentinel.tables.names import key
from sentinel.tables.options import DEFAULTS, TableOptions

log = logging.getLogger(__name__)


def wants_log_columns(host: Host, options: TableOptions, features: Collection[str] = ()) -> bool:
    """Whether to read a log as a plain table: a model's `features`, or the options, name its columns."""
    if options.source:
        return False
    declared = [column.name for column in declared_columns(host)]
    named = (*features, *options.features, *options.ignore, *options.categorical)
    foreign = any(
        not any(key(name) == key(ours) or fnmatchcase(ours, name.casefold()) for ours in declared)
        for name in named
    )
    spelt = "columns", "decimal", "encoding", "day_starts"
    return foreign or any(
        (getattr(options, name) or None) != (getattr(DEFAULTS, name) or None) for name in spelt
    )


def tell_of_unseen(host: Host, model: Model, source: str) -> None:
    if unseen := cannot_show(host, model, {PAYLOAD}):
        log.info(
            'Records from "%s" have no payload, so they cannot show for certain: %s.',
            source,
            ", ".join(unseen),
        )
