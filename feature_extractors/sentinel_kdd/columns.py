"""The 41 features, in KDD's order."""

from sentinel import Column

BASIC = (
    Column("duration", "Time from the first packet to the latest, or to the close", "s"),
    Column("protocol_type", "`tcp`, `udp` or `icmp` (ICMPv6 too)"),
    Column("service", "KDD's name for the destination port or ICMP type; else `private` or `other`"),
    Column("flag", "Zeek's `conn_state` for TCP; `SF` for UDP and ICMP"),
    Column("src_bytes", "Payload from the originator, without retransmissions", "bytes"),
    Column("dst_bytes", "Payload from the responder, without retransmissions", "bytes"),
    Column("land", "Both ends have the same address and port", "0 or 1"),
    Column(
        "wrong_fragment", "Fragments that overlap, overrun 64 KiB or have an impossible size", "fragments"
    ),
    Column("urgent", "Packets with the URG flag", "packets"),
)

CONTENT = (
    Column("hot", "Commands and requests that touch system folders, compilers, `../` or `cgi-bin`", "lines"),
    Column("num_failed_logins", "Logins that the server refused", "logins"),
    Column("logged_in", "A login succeeded, or an HTTP or SMTP server accepted a request", "0 or 1"),
    Column("num_compromised", 'Errors of the "not found" kind in a shell or FTP session', "lines"),
    Column("root_shell", "A shell showed a `#` prompt", "0 or 1"),
    Column("su_attempted", "`su` or `sudo` was typed", "0 or 1"),
    Column("num_root", "Commands typed at a `#` prompt", "lines"),
    Column("num_file_creations", "Shell and FTP commands that create a file or folder", "lines"),
    Column("num_shells", "Shells started from within the session", "lines"),
    Column("num_access_files", "Commands and requests that name a password or trust file", "lines"),
    Column("num_outbound_cmds", "FTP `PORT` commands that name a host other than the client", "lines"),
    Column("is_host_login", "Logged in as root or an administrator", "0 or 1"),
    Column("is_guest_login", "Logged in as a guest or anonymously", "0 or 1"),
)


def _window(name: str, meaning: str, unit: str = "share") -> Column:
    # Anyone can fill a window on a destination with forged packets.
    return Column(name, meaning, unit, forgeable=True)


WINDOWS = (
    _window("count", "Connections to this host that started in the last 2 s, at most 511", "connections"),
    _window("srv_count", "The same, to this service on any host", "connections"),
    _window("serror_rate", "Of `count`, those with a SYN error"),
    _window("srv_serror_rate", "Of `srv_count`, those with a SYN error"),
    _window("rerror_rate", "Of `count`, those with a REJ error"),
    _window("srv_rerror_rate", "Of `srv_count`, those with a REJ error"),
    _window("same_srv_rate", "Of `count`, those to this service"),
    _window("diff_srv_rate", "Distinct services over `count`; 0 if there is one"),
    _window("srv_diff_host_rate", "Distinct hosts over `srv_count`; 0 if there is one"),
    _window("dst_host_count", "Connections to this host among the last 255 that started", "connections"),
    _window("dst_host_srv_count", "The same, to this service on any host", "connections"),
    _window("dst_host_same_srv_rate", "Of `dst_host_count`, those to this service"),
    _window("dst_host_diff_srv_rate", "Distinct services over `dst_host_count`; 0 if there is one"),
    _window("dst_host_same_src_port_rate", "Of `dst_host_count`, those from this source port"),
    _window("dst_host_srv_diff_host_rate", "Distinct hosts over `dst_host_srv_count`; 0 if there is one"),
    _window("dst_host_serror_rate", "Of `dst_host_count`, those with a SYN error"),
    _window("dst_host_srv_serror_rate", "Of `dst_host_srv_count`, those with a SYN error"),
    _window("dst_host_rerror_rate", "Of `dst_host_count`, those with a REJ error"),
    _window("dst_host_srv_rerror_rate", "Of `dst_host_srv_count`, those with a REJ error"),
)

COLUMNS = (*BASIC, *CONTENT, *WINDOWS)
