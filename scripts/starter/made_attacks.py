"""Attacks at many speeds and sizes. Each function returns the attacking addresses of its scene."""

from scripts.starter.scenes import ODD_FLAGS, TLS_RECORD, UNFINISHED_REQUEST, Scene


def _probe(s: Scene, *more: str) -> tuple[str, int]:
    """A kind of packet and its payload size."""
    kind = s.choice(("S", "S", "udp", "udp", s.choice(ODD_FLAGS), *more))
    return kind, s.count(1, 600) if s.chance(0.6 if kind in ("udp", "ping") else 0.15) else 0


def _bystanders(s: Scene, server: str, seconds: float, rate: float) -> None:
    """Others use the server meanwhile, and now and then fail."""
    clients = s.scattered(8)
    for at in s.times(600, rate, seconds):
        kind, outcome = (
            (s.choice(("S", "udp", "ping", "FA")), s.failure()) if s.chance(0.1) else ("S", "served")
        )
        s.attempt(kind, outcome, s.choice(clients), server, 443, at, 40 * (kind == "udp"))


def port_scan(s: Scene) -> list[str]:
    scanner, targets, (kind, size) = s.host(), s.neighbours(s.choice((1, 1, s.count(1, 40)))), _probe(s)
    ports, outcome = s.sample(range(1, 30_000), s.count(25, 5000 // len(targets))), s.failure()
    tries = [(target, port) for port in ports for target in targets] * s.choice((1, 1, 2))
    rate = s.spread(0.05 * len(targets), 20_000)
    for at, (target, port) in zip(s.times(len(tries), rate), tries, strict=False):
        s.attempt(
            kind, outcome, scanner, target, port, at, s.count(1, 300) if size and s.chance(0.1) else size
        )
    _bystanders(s, targets[0], len(tries) / rate, s.spread(1, 300))
    return [scanner]


def scan_under_a_flood(s: Scene) -> list[str]:
    scanner, target, kind, outcome = s.host(), s.host(), _probe(s)[0], s.failure()
    for at in s.times(s.count(700, 5000), 1500):
        s.attempt("S", "silence", s.host(), target, 80, at)
    for port, at in enumerate(s.times(s.count(100, 1500), s.spread(30, 3000)), 1):
        s.attempt(kind, outcome, scanner, target, port, 0.5 + at)
    return [scanner]


def sweep(s: Scene) -> list[str]:
    """Of a network, or of addresses picked all over the internet, where few answer."""
    scanner, count, (kind, size), outcome = (
        s.host(),
        s.count(30, 2500),
        _probe(s, "ping", "ping"),
        s.failure(),
    )
    targets, alive = (
        (s.neighbours(count), s.uniform(0, 0.5))
        if s.chance(0.6)
        else (s.scattered(count), s.uniform(0, 0.05))
    )
    if s.chance(0.5):
        s.shuffle(targets)
    ports = [s.service() for _ in range(s.choice((1, 1, s.count(1, 8))))]
    tries = [(target, port) for target in targets for port in ports][:4000]
    for at, (target, port) in zip(s.times(len(tries), s.spread(0.1, 10_000)), tries, strict=False):
        s.attempt(kind, "served" if s.chance(alive) else outcome, scanner, target, port, at, size)
    return [scanner]


def _flood(s: Scene, sources: list[str], port: int | None) -> list[str]:
    target, (kind, size), outcome = s.host(), _probe(s, "S", "ping"), s.failure()
    size, count, rate = s.choice((size, 2 * size)), s.count(400, 12_000), s.spread(130, 100_000)
    any_size = kind == "udp" and s.chance(0.3)
    for at in s.times(count, rate, 12):
        size = s.randrange(1400) if any_size else size
        s.attempt(kind, outcome, s.choice(sources), target, port or s.high_port(), at, size)
    _bystanders(s, target, count / rate, s.spread(1, rate / 3))
    return sources


def direct_flood(s: Scene) -> list[str]:
    return _flood(s, s.scattered(s.choice((1, s.count(1, 50)))), s.service())


def forged_flood(s: Scene) -> list[str]:
    sources = s.scattered(s.count(100, 30_000))
    return _flood(s, sources, None if len(sources) > 1000 and s.chance(0.4) else s.service())


def ping_crowd(s: Scene) -> list[str]:
    sources, target, size = s.scattered(s.count(130, 2000)), s.host(), s.choice((0, 56, s.count(1, 1400)))
    pause, answers = s.spread(0.005, 1), s.chance(0.5)
    for source, at in zip(sources, s.times(len(sources), s.spread(60, 20_000)), strict=False):
        ping = s.capture.ping(source, target, at=at, rtt=0)
        for _ in range(s.count(1, 4)):
            (ping.send(size).reply(size) if answers else ping.send(size)).wait(pause)
    return sources


def reflected_flood(s: Scene) -> list[str]:
    """Servers answer what was asked in the target's name, some with many packets."""
    reflectors, target, burst = s.scattered(s.count(40, 8000)), s.host(), s.choice((1, 1, s.count(2, 100)))
    kind, sport = s.choice(
        (("SA", 80), ("RA", 443), ("udp", 53), ("udp", 123), ("udp", 1900), ("udp", 11211))
    )
    sizes, port = [s.count(100, 1400) for _ in range(s.count(1, 40))], s.choice((None, s.high_port()))
    for at in s.times(s.count(1000, 12_000) // burst, s.spread(300, 100_000) / burst**0.5, 12):
        ends = s.choice(reflectors), target, port or s.high_port()
        if kind == "udp":
            udp, size = s.capture.udp(*ends, at=at, sport=sport), s.choice(sizes)
            for _ in range(burst):
                udp.send(size)
        else:
            s.capture.tcp(*ends, at=at, sport=sport).segment(kind)
    return reflectors


def one_flow_flood(s: Scene) -> list[str]:
    """Pings, datagrams that are refused, or small datagrams far faster than any call."""
    source, target = s.host(), s.host()
    kind, slowest, largest = s.choice((("ping", 450, 1400), ("refused", 600, 1400), ("udp", 2500, 300)))
    flow = s.capture.ping(source, target) if kind == "ping" else s.capture.udp(source, target, s.service())
    size, rate = s.count(1, largest) - 1, s.spread(slowest, 20_000)
    if kind == "refused":
        flow.send(size).unreachable()
    for _ in range(int(rate * 1.2)):
        flow.wait(1 / rate).send(size)
    return [source]


def guessing(s: Scene) -> list[str]:
    guesser, servers, tries = (
        s.host(),
        s.neighbours(s.choice((1, s.count(1, 30)))),
        s.choice((1, s.count(1, 60))),
    )
    lucky = s.choice((0, s.uniform(0, 0.2)))
    for at in s.times(s.count(8, max(8, 1200 // tries)), s.spread(0.015, 50)):
        s.ftp_login(guesser, s.choice(servers), at, tries, admitted=s.chance(lucky))
    return [guesser]


def guessing_with_an_account(s: Scene) -> list[str]:
    """A valid login ends each session, or comes between them, as that resets many lockouts."""
    guesser, server, tries, same_session = s.host(), s.host(), s.count(1, 10), s.chance(0.6)
    between = 0 if same_session else s.count(1, 5)
    for at in s.times(s.count(120, 400), s.spread(0.3, 20)):
        s.ftp_login(guesser, server, at, tries, admitted=same_session)
        for _ in range(between):
            s.ftp_login(guesser, server, at + 1, 0, admitted=True)
    return [guesser]


def padded_guessing(s: Scene) -> list[str]:
    """OpenSSH's own client in a loop, whose passwords are as long as a key."""
    guesser, server, tries = s.host(), s.host(), s.randint(1, 3)
    for at in s.times(s.count(10, 300), s.spread(0.03, 10)):
        s.ssh_login(guesser, server, at, [148] * tries, admitted=False)
    return [guesser]


def slow_requests(s: Scene) -> list[str]:
    attacker = s.host()
    s.trickle(attacker, s.host(), s.count(40, 1000), s.choice((UNFINISHED_REQUEST, TLS_RECORD)))
    return [attacker]


PLAYS = {
    "scan": (port_scan, port_scan, scan_under_a_flood),
    "sweep": (sweep, sweep, sweep),
    "flood": (direct_flood, forged_flood, ping_crowd, reflected_flood, one_flow_flood),
    "guess": (guessing, guessing_with_an_account, padded_guessing),
    "slow-http": (slow_requests, slow_requests),
}
