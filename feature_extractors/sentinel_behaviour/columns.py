"""The features, and the few facts that are needed before any kernel is loaded."""

from sentinel import Column

SHORT_SECONDS, LONG_SECONDS = 5, 600

PROBE_KINDS = ("none", "syn", "flags", "udp", "ping", "reply")
NONE, SYN_PROBE, FLAGS_PROBE, UDP_PROBE, PING, STRAY_REPLY = range(len(PROBE_KINDS))

UNKNOWN, OTHER, TLS, HTTP, SSH, CODED, POP, TELNET = range(8)
"""From SSH on, the protocols whose logins are read. CODED is FTP or SMTP, which share their reply codes."""
LOGIN_OPENINGS = {b"SSH-": SSH, b"220": CODED, b"+OK": POP, b"\xff\xfd": TELNET, b"\xff\xfb": TELNET}
HTTP_OPENINGS = dict.fromkeys((b"GET ", b"POST", b"HEAD", b"PUT ", b"OPTI", b"DELE", b"PATC"), HTTP)
TLS_OPENING = b"\x16\x03"
OPENINGS = {**LOGIN_OPENINGS, **HTTP_OPENINGS, TLS_OPENING: TLS}
"""How a protocol's first payload begins, on whatever port."""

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
    Column(
        "probed_variety",
        "Different services among all the sender's probes in 10 minutes. High for peer-to-peer programs",
        "share",
        absent=0,
    ),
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
        "The sender's connections to this service whose HTTP request, or its answer, is dragged out, "
        "if this is one",
        "connections",
    ),
    Column(
        "held_unclear",
        "The same for connections that may also be honest streams or stalled downloads, as inside TLS",
        "connections",
        inconclusive=True,
        absent=0,
    ),
    Column(
        "like_sessions",
        "The sender's sessions of about this size with this service that ended in 10 minutes",
        "connections",
    ),
)
# All are 0 unless a try of this connection was refused.
LOGINS = (
    Column(
        "login_failures", "The sender's refused passwords in sessions that failed, in 10 minutes", "logins"
    ),
    Column("login_failed_sessions", "The sessions that those were in", "connections"),
    Column("login_failed_share", "Those sessions among all in which the sender tried to log in", "share"),
    Column("login_retries", "Its refused passwords in sessions that then logged in", "logins", absent=0),
    Column("login_retried_share", "Those sessions among all its logins", "share", absent=0),
    Column(
        "login_unclear",
        "Its failed sessions that prove nothing, as the tries may have been keys, or most sessions logged in",
        "connections",
        inconclusive=True,
        absent=0,
    ),
)
# Both are blank unless this connection logged in after guessing.
BREAK_INS = (
    Column("guesses_before_login", "The sender's refused passwords before this login", "logins", "context"),
    Column("guessing_began", "When the first session of those started", "seconds since the epoch", "context"),
)
FEATURES = (*PROBES, *SESSIONS, *LOGINS)
COLUMNS = (*FEATURES, *BREAK_INS)
