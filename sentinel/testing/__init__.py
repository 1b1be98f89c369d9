"""Builders and contract checks for the tests of sentinel and of its plugins. The builders send nothing."""

from sentinel.testing.action_checks import check_enforcer, check_notifier
from sentinel.testing.captures import Capture
from sentinel.testing.conversations import Ping, Tcp, Udp
from sentinel.testing.findings import Inbox, block, decision, incident
from sentinel.testing.learner_checks import check_learner
from sentinel.testing.row_checks import check_detector, check_extractor
from sentinel.testing.rows import connections, host_with, sample_capture
from sentinel.testing.source_checks import check_source

__all__ = [
    "Capture",
    "Inbox",
    "Ping",
    "Tcp",
    "Udp",
    "block",
    "check_detector",
    "check_enforcer",
    "check_extractor",
    "check_learner",
    "check_notifier",
    "check_source",
    "connections",
    "decision",
    "host_with",
    "incident",
    "sample_capture",
]
