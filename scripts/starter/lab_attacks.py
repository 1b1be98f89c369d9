"""Attacks by real programs on the lab's own servers."""

import json
from functools import partial
from typing import Any, Literal

from lab import clients, servers
from scripts.starter.stage import Scenario, Stage

NMAP = "nmap", "-n", "--disable-arp-ping", "--send-ip"


def nmap_scan(
    stage: Stage, options: str, *, version: int = 4, filtered: bool = False, hosts: int = 1
) -> None:
    servers.web(stage.server)
    servers.dns(stage.server)
    servers.ftp(stage.server)
    targets = [stage.target(version), *stage.lab.assign(stage.server, hosts - 1, version=version)]
    if filtered:
        stage.server.drop("meta l4proto { tcp, udp } th dport != 80")
    stage.act(*NMAP, "-Pn", *(["-6"] if version == 6 else []), *options.split(), *targets)


def masscan(stage: Stage, ports: str, rate: int, hosts: int = 1) -> None:
    servers.web(stage.server)
    targets = [stage.server.ip, *neighbourhood(stage, hosts - 1, alive=10)]
    (link,) = json.loads(stage.server.run("ip", "-json", "link", "show", "eth0").stdout)
    route = "--interface", "eth0", "--adapter-ip", stage.actor.ip, "--router-mac", link["address"]
    stage.act("masscan", *route, "--ports", ports, "--rate", rate, "--wait", 1, *targets)


def neighbourhood(stage: Stage, count: int, alive: int, version: int = 4) -> list[str]:
    """More addresses of the server, of which one in `alive` answers."""
    addresses = stage.lab.assign(stage.server, count, version=version)
    if silent := [address for number, address in enumerate(addresses) if number % alive]:
        family = "ip" if version == 4 else "icmpv6 type != nd-neighbor-solicit ip6"
        stage.server.drop(f"{family} daddr {{ {', '.join(silent)} }}")
    return addresses


def nmap_sweep(stage: Stage, options: str, *, hosts: int = 250, alive: int = 10, version: int = 4) -> None:
    servers.web(stage.server)
    targets = neighbourhood(stage, hosts, alive, version)
    stage.act(*NMAP, *(["-6"] if version == 6 else []), *options.split(), *targets)


def hping_flood(stage: Stage, options: str, *, filtered: bool = False) -> None:
    servers.web(stage.server)
    if filtered:
        stage.server.drop("meta l4proto { tcp, udp, icmp }")
    stage.actor.drop("tcp flags rst", "output")  # as attackers do, to keep the server's queue full
    with_client(stage)
    stage.act("hping3", "--quiet", "--numeric", *options.split(), stage.server.ip, limit=20)


def forged_flood(stage: Stage, sources: int, *, port: int = 80, version: int = 4, **flood: Any) -> None:
    servers.web(stage.server)
    forged = stage.lab.assign(stage.actor, sources, version=version)
    stage.actor.drop()
    with_client(stage)
    clients.flood(stage.actor, stage.target(version), port, forged, **flood)


def with_client(stage: Stage) -> None:
    """An innocent client that keeps using the server meanwhile."""
    words = "--silent", "--rate", "4/s", "--header", "Connection: close", "--output", "page"
    stage.lab.host("client").start(
        "curl", *words, clients.url(stage.server.ip, path="small?[1-40]"), limit=20
    )


def hydra(
    stage: Stage, service: Literal["ssh", "ftp"], port: int, tasks: int, version: int = 4, **server: Any
) -> None:
    getattr(servers, service)(stage.server, port, **server)
    clients.guess(
        stage.actor, service, stage.target(version), port, passwords=200, tasks=tasks, limit=60
    ).wait()


def ssh_loop(stage: Stage) -> None:
    servers.ssh(stage.server, 2200)
    for _ in range(25):
        clients.log_in(stage.actor, stage.server.ip, 2200, mistakes=3)


def ftp_loop(stage: Stage) -> None:
    servers.ftp(stage.server)
    stage.repeat(f"curl --user admin:guess$n {clients.url(stage.server.ip, 21, scheme='ftp')}", 60, 0.5)


def slow_http(stage: Stage, options: str, *, tls: bool = False, path: str = "small") -> None:
    servers.web(stage.server, 8000, tls=tls)
    address = clients.url(stage.server.ip, 8000, path, "https" if tls else "http")
    stage.act("slowhttptest", *options.split(), "-l", 75, "-u", address, limit=85)


SCANS = {
    "syn": partial(nmap_scan, options="-sS"),
    "syn-filtered": partial(nmap_scan, options="-sS -T4", filtered=True),
    "syn-fast-ports": partial(nmap_scan, options="-sS -F", hosts=4),
    "syn-polite": partial(nmap_scan, options="-sS -T2 --top-ports 60"),
    "syn-ipv6": partial(nmap_scan, options="-sS -p 1-3000", version=6),
    "connect": partial(nmap_scan, options="-sT"),
    "connect-filtered": partial(nmap_scan, options="-sT -F", filtered=True, version=6),
    "versions": partial(nmap_scan, options="-sV --version-light --top-ports 300"),
    "ack": partial(nmap_scan, options="-sA"),
    "fin": partial(nmap_scan, options="-sF --top-ports 400", hosts=2),
    "null": partial(nmap_scan, options="-sN -F", filtered=True),
    "xmas": partial(nmap_scan, options="-sX --max-rate 50"),
    "maimon": partial(nmap_scan, options="-sM --top-ports 200"),
    "padded": partial(nmap_scan, options="-sS --data-length 30 --top-ports 500"),
    "udp": partial(nmap_scan, options="-sU --min-rate 300"),
    "udp-patient": partial(nmap_scan, options="-sU -F", hosts=3),
    "udp-filtered": partial(nmap_scan, options="-sU --top-ports 300", filtered=True, version=6),
    "masscan": partial(masscan, ports="0-5000", rate=2000),
    "masscan-udp": partial(masscan, ports="U:0-1500", rate=100),
}
SWEEPS = {
    "ping": partial(nmap_sweep, options="-sn -PE"),
    "ping-crowded": partial(nmap_sweep, options="-sn -PE", alive=2, hosts=500),
    "ping-ipv6": partial(nmap_sweep, options="-sn -PE", version=6),
    "discovery": partial(nmap_sweep, options="-sn -PE -PS443 -PA80 -PP", alive=30),
    "syn": partial(nmap_sweep, options="-Pn -sS -p 445", alive=1),
    "connect": partial(nmap_sweep, options="-Pn -sT -p 22,80,3389", hosts=120),
    "udp": partial(nmap_sweep, options="-Pn -sU -p 161"),
    "udp-slow": partial(nmap_sweep, options="-sn -PU --max-rate 5", hosts=100),
    "masscan": partial(masscan, ports="23", rate=500, hosts=1000),
}
FLOODS = {
    "syn": partial(hping_flood, options="--syn -p 80 -i u300 -c 8000"),
    "syn-filtered": partial(hping_flood, options="--syn -p 80 -i u2000 -c 4000", filtered=True),
    "ack": partial(hping_flood, options="--ack -p 80 -i u500 -c 5000"),
    "udp": partial(hping_flood, options="--udp -p 5060 -d 512 -i u400 -c 6000"),
    "udp-one-flow": partial(hping_flood, options="--udp -p 9 --keep -d 64 -i u50 -c 60000"),
    "icmp": partial(hping_flood, options="--icmp -i u200 -c 30000"),
    "icmp-large": partial(hping_flood, options="--icmp -d 1200 -i u700 -c 10000", filtered=True),
    "forged-syn": partial(forged_flood, sources=2000, count=8000, rate=2000),
    "forged-syn-ipv6": partial(forged_flood, sources=500, count=4000, rate=800, version=6),
    "forged-syn-few": partial(forged_flood, sources=20, count=5000, rate=1500),
    "forged-udp": partial(forged_flood, sources=1000, count=5000, rate=1500, kind="udp", size=300),
    "forged-icmp": partial(forged_flood, sources=1000, count=4000, rate=1500, kind="icmp", size=56),
    "forged-syn-ack": partial(forged_flood, sources=1000, count=4000, rate=2000, kind="SA", port=4000),
}
GUESSES = {
    "ssh": partial(hydra, service="ssh", port=22, tasks=4, delay=True),
    "ssh-fast": partial(hydra, service="ssh", port=2222, tasks=16, version=6),
    "ssh-few-tries": partial(hydra, service="ssh", port=8022, tasks=2, tries=3),
    "ssh-loop": ssh_loop,
    "ftp": partial(hydra, service="ftp", port=21, tasks=4, delay=1),
    "ftp-fast": partial(hydra, service="ftp", port=2121, tasks=16, tries=1),
    "ftp-long-sessions": partial(hydra, service="ftp", port=21, tasks=2, tries=30, version=6),
    "ftp-loop": ftp_loop,
}
SLOW_HTTP = {
    "headers": partial(slow_http, options="-H -c 200 -r 50 -i 10"),
    "headers-few": partial(slow_http, options="-H -c 60 -r 5 -i 3 -x 8"),
    "headers-tls": partial(slow_http, options="-H -c 120 -r 20 -i 5", tls=True),
    "body": partial(slow_http, options="-B -c 150 -r 30 -i 8 -s 8192", path="upload"),
    "read": partial(slow_http, options="-X -c 100 -r 20 -w 10 -y 200 -n 5 -z 32", path="large"),
}
KINDS: dict[str, dict[str, Any]] = {
    "slow-http": SLOW_HTTP,
    "guess": GUESSES,
    "scan": SCANS,
    "sweep": SWEEPS,
    "flood": FLOODS,
}
SCENARIOS = [Scenario(label, name, play) for label, plays in KINDS.items() for name, play in plays.items()]
