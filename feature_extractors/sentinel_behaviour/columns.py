"""The features, and the few facts that are needed before any kernel is loaded."""

from sentinel import Column

SHORT_SECONDS, LONG_SECONDS = 5, 600

PROBE_KINDS = ("none", "syn", "flags", "udp", "ping", "reply")
NONE, SYN_PROBE, FLAGS_PROBE, UDP_PROBE, PING, STRAY_REPLY = range(len(PROBE_KINDS))

UNKNOWN, OTHER, SSH, CODED, POP, TELNET = range(6)
OPENINGS = {b"SSH-": SSH, b"220": CODED, b"+OK": POP, b"\xff\xfd": TELNET, b"\xff\xfb": TELNET}
"""How a login protocol's first payload begins, on whatever port. FTP and SMTP share their reply codes."""

# All are 0 on a connection that is no probe.
PROBES = (
    Column(
        "probe",
        "How the connection led nowhere: a `syn` without a handshake, other TCP `flags` out of the blue, "
        "unanswered `udp`, a `ping`, or a `reply` to nothing. Otherwise `none`",
    ),
    Column("probe_refused", "1 if a reset or an ICMP error turned the probe away"),
    Column("probe_size", "The sender's payload per packet", "bytes"),
    Column("probe_rate", "The sender's packets on this one connection", "per second"),
    Column("probed_ports", "Ports of this host that the sender probed in 10 minutes", "ports"),
    Column("probed_hosts", "Hosts that the sender probed for this service in 10 minutes", "hosts"),
    Column("probed_neighbours", "Hosts of this /24 or /48 that the sender probed in 10 minutes", "hosts"),
    Column("probed_share", "Probes among the sender's connections to this service in 10 minutes", "share"),
    Column("probed_alike", "For UDP, those probes that are of this size", "share"),
    Column("pair_probes", "Probes from the sender to this host in 5 seconds", "connections"),
    Column("target_probes", "Probes from anyone to this host in 5 seconds", "connections"),
    Column("target_sources", "Senders of those probes", "senders"),
    Column("target_packets", "Packets of those probes, in each one's first second", "packets"),
    Column("target_alike", "For UDP, those probes that are of this size", "share"),
    Column("target_share", "Probes among all connections to this host in 5 seconds", "share"),
)
SESSIONS = (
    Column(
        "held_open",
        "The sender's connections to this service that drag on at a trickle, if this is one",
        "connections",
    ),
    Column(
        "like_sessions",
        "The sender's sessions of about this size with this service that ended in 10 minutes",
        "connections",
    ),
)
# All are 0 unless this connection failed to log in.
LOGINS = (
    Column("login_failures", "The sender's refused logins in 10 minutes, on any host", "logins"),
    Column("login_failed_sessions", "The sessions that those were in", "connections"),
    Column("login_failed_share", "Those sessions among all in which the sender tried to log in", "share"),
)
COLUMNS = (*PROBES, *SESSIONS, *LOGINS)
