"""KDD's names for services."""

import numpy as np

from sentinel.kernels import Array

TCP_SERVICES = {
    "rje": [5], "echo": [7], "discard": [9], "systat": [11], "daytime": [13], "netstat": [15],
    "ftp_data": [20], "ftp": [21], "ssh": [22], "telnet": [23], "smtp": [25], "time": [37], "name": [42],
    "whois": [43], "domain": [53], "mtp": [57], "gopher": [70], "remote_job": [71], "finger": [79],
    "http": [80], "ctf": [84], "link": [87], "supdup": [95], "hostnames": [101], "iso_tsap": [102],
    "csnet_ns": [105], "pop_2": [109], "pop_3": [110], "sunrpc": [111], "auth": [113], "uucp_path": [117],
    "nntp": [119], "netbios_ns": [137], "netbios_dgm": [138], "netbios_ssn": [139], "imap4": [143],
    "sql_net": [150], "vmnet": [175], "bgp": [179], "IRC": [194, 6667], "Z39_50": [210], "ldap": [389],
    "nnsp": [433], "http_443": [443], "exec": [512], "login": [513], "shell": [514], "printer": [515],
    "efs": [520], "courier": [530], "uucp": [540], "klogin": [543], "kshell": [544], "http_2784": [2784],
    "aol": [5190], "X11": list(range(6000, 6064)), "http_8001": [8001],
}  # fmt: skip
UDP_SERVICES = {"domain_u": [53], "tftp_u": [69], "ntp_u": [123]}
ICMP_SERVICES = {"ecr_i": [0], "urp_i": [3], "red_i": [5], "eco_i": [8], "tim_i": [13, 14]}
ICMP6_SERVICES = {"urp_i": [1], "eco_i": [128], "ecr_i": [129], "red_i": [137]}

PROTOCOLS = ("tcp", "udp", "icmp")
NAMES = ("other", "private", "urh_i", *TCP_SERVICES, *UDP_SERVICES, *ICMP_SERVICES)
DYNAMIC_PORTS = 49152

# Rows of the table: TCP, UDP, ICMP, ICMPv6
_ROW = np.zeros(256, np.int8)
_ROW[[17, 1, 58]] = 1, 2, 3
_TABLE = np.zeros((4, 1 << 16), np.int8)
_TABLE[:2, :1024] = _TABLE[:2, DYNAMIC_PORTS:] = NAMES.index("private")
for _row, _services in enumerate((TCP_SERVICES, UDP_SERVICES, ICMP_SERVICES, ICMP6_SERVICES)):
    for _name, _numbers in _services.items():
        _TABLE[_row, _numbers] = NAMES.index(_name)


def classify(protocol: Array, src_port: Array, dst_port: Array) -> tuple[Array, Array]:
    """Indexes into PROTOCOLS and NAMES. ICMP's type and code are in the ports."""
    row = _ROW[protocol]
    icmp = row >= 2
    service = _TABLE[row, np.where(icmp, src_port, dst_port)]
    port_unreachable = dst_port == np.where(row == 2, 3, 4)
    service[(service == NAMES.index("urp_i")) & ~port_unreachable] = NAMES.index("urh_i")
    return np.minimum(row, 2), service
