"""Everyday use of the lab's servers by real programs, chosen to resemble attacks."""

from functools import partial

from lab import clients, servers
from scripts.starter.stage import Scenario, Stage

ACCOUNT = f"{servers.USER}:{servers.PASSWORD}"


def browser(stage: Stage, tls: bool) -> None:
    """A page whose parts come from many servers at once, some of them dead."""
    servers.web(stage.server, 8000, tls=tls)
    sites = stage.lab.assign(stage.server, 30)
    stage.server.drop(f"ip daddr {{ {', '.join(sites[:3])} }}")
    scheme = "https" if tls else "http"
    parts = [clients.url(site, 8000, f"{part}.bin", scheme) for site in sites for part in range(10)]
    page = stage.actor.folder / "page.html"
    page.write_text("".join(f'<img src="{part}">' for part in parts))
    options = "--headless", "--no-sandbox", "--disable-background-networking", "--ignore-certificate-errors"
    lab_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 198.18.*"
    stage.act(
        "chromium", *options, lab_only, "--user-data-dir=profile", "--dump-dom", page.as_uri(), limit=40
    )


def busy_server(stage: Stage) -> None:
    servers.web(stage.server)
    address = clients.url(stage.server.ip, path="[0-9].bin")
    request = f'url = "{address}"\nheader = "Connection: close"\noutput = "part"\n'
    visits = [f'{request}interface = "{visitor}"\n' for visitor in stage.lab.assign(stage.actor, 400)]
    stage.actor.run("curl", "--parallel", "--config", "-", input="next\n".join(visits))


def health_checks(stage: Stage) -> None:
    """A monitor that opens connections to a rack of servers, and asks for a page."""
    servers.web(stage.server)
    servers.ssh(stage.server)
    rack = " ".join(stage.lab.assign(stage.server, 40))
    page = clients.url(stage.server.ip, path="small")
    stage.repeat(f"nmap -n -Pn -sT -p 22,80 {rack}; curl {page}", 10, 2)


def ping_monitor(stage: Stage) -> None:
    rack = stage.lab.assign(stage.server, 120)
    stage.server.drop(f"ip daddr {{ {', '.join(rack[::30])} }}")
    stage.repeat(f"nmap -n -sn -PE --send-ip --disable-arp-ping {' '.join(rack)}", 6, 3)


def dead_service(stage: Stage, filtered: bool) -> None:
    if filtered:
        stage.server.drop()
    stage.repeat(f"curl --max-time 1.5 --parallel {clients.url(stage.server.ip, 5432, '[1-8]')}", 25, 0.2)


def scripted_ssh(stage: Stage) -> None:
    servers.ssh(stage.server)
    for number in range(40):
        clients.log_in(stage.actor, stage.server.ip, command=f"seq {number**2}")
    stage.repeat(f"ssh-keyscan {stage.server.ip}", 10, 0.5)


def mistyping(stage: Stage) -> None:
    servers.ssh(stage.server, delay=True)
    servers.ftp(stage.server)
    for mistakes in 2, 3, 1, 0, 2:
        clients.log_in(stage.actor, stage.server.ip, mistakes=mistakes, command="sleep 1")
    for account in "tester:typo", "tester:slip", ACCOUNT:
        stage.act("curl", "--user", account, clients.url(stage.server.ip6, 21, scheme="ftp"))


def backup(stage: Stage) -> None:
    servers.ssh(stage.server)
    servers.web(stage.server)
    clients.log_in(stage.actor, stage.server.ip, command="head -c 20000000 /dev/zero | tr '\\0' x")
    stage.act(
        "curl",
        "--parallel",
        "--limit-rate",
        "100k",
        "-o",
        "part",
        clients.url(stage.server.ip, path="large?[1-6]"),
    )


def ftp_mirror(stage: Stage) -> None:
    """Each transfer goes to a new port, and in active mode it is the server that connects."""
    servers.ftp(stage.server)
    fetch = f"curl --user {ACCOUNT} -o report {clients.url(stage.server.ip, 21, 'report', 'ftp')}"
    stage.repeat(f"{fetch}; {fetch} --ftp-port -", 50, 0.1)


def resolver(stage: Stage) -> None:
    servers.dns(stage.server)
    lookup = "import socket; [socket.getaddrinfo('x' * (n % 40 + 1) + '.test', 80) for n in range(3000)]"
    (stage.actor.folder / "resolv.conf").write_text(f"nameserver {stage.server.ip}\n")
    private = 'mount --bind resolv.conf /etc/resolv.conf && exec python3 -c "$0"'
    stage.act("unshare", "--mount", "sh", "-c", private, lookup)


PLAYS = {
    "browser": partial(browser, tls=False),
    "browser-tls": partial(browser, tls=True),
    "dead-service": partial(dead_service, filtered=False),
    "dead-host": partial(dead_service, filtered=True),
} | {
    play.__name__: partial(play)
    for play in (
        busy_server,
        health_checks,
        ping_monitor,
        scripted_ssh,
        mistyping,
        backup,
        ftp_mirror,
        resolver,
    )
}
SCENARIOS = [Scenario("normal", name, play) for name, play in PLAYS.items()]
