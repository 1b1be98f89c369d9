"""Everyday traffic that comes close to an attack. Each function returns the clients of its scene."""

from scripts.starter.scenes import TLS_RECORD, UNFINISHED_REQUEST, Scene


def retrying_client(s: Scene) -> list[str]:
    """A program tries a dead service again and again, or its few fallback ports and hosts."""
    client, servers = s.host(), s.neighbours(s.count(1, 12))
    ports, kind, outcome = (
        [s.high_port() for _ in range(s.count(1, 11))],
        s.choice(("S", "S", "udp")),
        s.failure(),
    )
    size = s.choice((0, s.count(1, 1200))) if kind == "udp" else 0
    for at in s.times(s.count(300, 900), s.spread(0.05, 75)):
        s.attempt(kind, outcome, client, s.choice(servers), s.choice(ports), at, size)
    return [client]


def offline_client(s: Scene) -> list[str]:
    """The uplink is down, or came back, and every site that was open is tried or told goodbye."""
    client, kind = s.host(), s.choice(("S", "S", "udp", "FA", "A", "PA", "ping"))
    sites = [site for _ in range(s.count(2, 25)) for site in s.neighbours(s.count(1, 6))][:50]
    size, outcome = {"udp": s.count(30, 1250), "PA": s.count(20, 100), "ping": 56}.get(kind, 0), s.failure()
    for at in s.times(s.count(20, 300), s.spread(0.3, 100)):
        s.attempt(kind, outcome, client, s.choice(sites), 443, at, size)
    return [client]


def outage(s: Scene) -> list[str]:
    clients, server, port = s.scattered(s.count(3, 300)), s.host(), s.service()
    kind, outcome, size = s.choice(("S", "S", "udp", "FA", "RA")), s.failure(), s.count(10, 1200)
    for at in s.times(s.count(400, 900), s.spread(10, 75)):
        s.attempt(kind, outcome, s.choice(clients), server, port, at, size if kind == "udp" else 0)
    return clients


def busy_server(s: Scene) -> list[str]:
    """Some of the many visitors give up, and some are left over from before the capture."""
    clients, server, failing = s.scattered(s.count(5, 3000)), s.host(), s.spread(0.01, 0.2)
    for at in s.times(s.count(500, 4000), s.spread(50, 3000)):
        kind, outcome = (
            (s.choice(("S", "A", "FA", "RA")), s.failure()) if s.chance(failing) else ("S", "served")
        )
        s.attempt(kind, outcome, s.choice(clients), server, 443, at)
    return clients


def busy_resolver(s: Scene) -> list[str]:
    clients, resolver, failing = s.scattered(s.count(1, 2000)), s.host(), s.spread(0.003, 0.2)
    for at in s.times(s.count(1500, 6000), s.spread(50, 1000)):
        outcome = "silence" if s.chance(failing) else "served"
        s.attempt("udp", outcome, s.choice(clients), resolver, 53, at, int(s.triangular(25, 110, 40)))
    return clients


def asks_the_world(s: Scene) -> list[str]:
    """A resolver that recurses, a crawler or a mail server."""
    client, failing, (kind, port) = s.host(), s.spread(0.02, 0.4), s.choice((("udp", 53), ("S", 443)))
    servers = [server for _ in range(s.count(30, 800)) for server in s.neighbours(s.count(1, 4))]
    for at in s.times(s.count(200, 3000), s.spread(1, 500)):
        size = int(s.triangular(25, 110, 40)) if kind == "udp" else 0
        s.attempt(
            kind, s.failure() if s.chance(failing) else "served", client, s.choice(servers), port, at, size
        )
    return [client]


def peer_to_peer(s: Scene) -> list[str]:
    """Many peers are gone. Some share a well-known port, and relays stand side by side."""
    client, kind, failing, common = (
        s.host(),
        s.choice(("udp", "udp", "S")),
        s.uniform(0.2, 0.7),
        s.uniform(0, 0.6),
    )
    peers = [(peer, 6881 if s.chance(common) else s.high_port()) for peer in s.scattered(s.count(10, 1500))]
    relays = [(relay, 40_000 + s.randrange(40)) for _ in range(3) for relay in s.neighbours(s.count(5, 40))]
    sizes = [s.count(3, 600) for _ in range(s.randint(4, 30))] if kind == "udp" else [0]
    for at in s.times(s.count(100, 2000), s.spread(0.5, 100)):
        peer, port = s.choice(relays if s.chance(0.3) else peers)
        s.attempt(
            kind, s.failure() if s.chance(failing) else "served", client, peer, port, at, s.choice(sizes)
        )
    return [client]


def old_swarm(s: Scene) -> list[str]:
    """Nearly every peer is gone. Many were on the program's usual port, and the rest on one of their own."""
    client, failing, common = s.host(), s.uniform(0.85, 1), s.uniform(0.2, 0.8)
    kind, size = s.choice((("S", 0), ("udp", 20), ("udp", 103)))
    for peer, at in zip(s.scattered(2500), s.times(s.count(300, 2500), s.spread(1, 100)), strict=False):
        port = 6881 if s.chance(common) else s.high_port()
        s.attempt(kind, s.failure() if s.chance(failing) else "served", client, peer, port, at, size)
    return [client]


def monitor(s: Scene) -> list[str]:
    client, hosts, port = s.host(), s.neighbours(s.count(10, 600)), s.service()
    dead = set(s.sample(hosts, max(s.randint(1, 10), int(len(hosts) * s.uniform(0, 0.2)))))
    kind, outcome, pause = s.choice(("ping", "S")), s.failure(), s.spread(0.001, 0.3)
    alive = s.choice(("served", "checked")) if kind == "S" else "served"
    for check, host in enumerate(hosts * 3):
        at = check * pause + check // len(hosts) * 70
        s.attempt(kind, outcome if host in dead else alive, client, host, port, at, 56 * (kind == "ping"))
    return [client]


def pinged_host(s: Scene) -> list[str]:
    clients, server, size = s.scattered(s.count(1, 80)), s.host(), s.choice((0, 32, 56, s.count(1, 1400)))
    pause, answers = 1 / s.spread(0.5, max(1, 200 / len(clients))), s.chance(0.6)
    for client in clients:
        ping = s.capture.ping(client, server, at=s.uniform(0, 3), rtt=0)
        for _ in range(int(8 / pause)):
            (ping.send(size).reply(size) if answers else ping.send(size)).wait(pause)
    return clients


def collector(s: Scene) -> list[str]:
    """Logs, metrics and broadcast chatter are never answered."""
    devices, target, size = s.neighbours(s.count(3, 300)), s.host(), s.choice((0, s.count(20, 1400)))
    ports = [s.service() for _ in range(s.count(1, 8))]
    for at in s.times(s.count(400, 1500), s.spread(5, 75)):
        s.attempt("udp", "silence", s.choice(devices), target, s.choice(ports), at, size or s.count(40, 900))
    return devices


def one_way_streams(s: Scene) -> list[str]:
    """Cameras, calls and downloads. A receiver that has hung up refuses a slow stream for a while."""
    receiver, (size, fastest) = s.host(), s.choice(((s.count(20, 400), 600), (s.randint(700, 1400), 12_000)))
    rate, sport = s.spread(30, fastest), s.choice((443, None))
    senders = s.scattered(s.count(1, max(1, min(12 if sport else 80, int(12_000 / rate)))))
    for sender in senders:
        udp = s.capture.udp(sender, receiver, s.high_port(), at=s.random(), sport=sport).send(size)
        if rate < 200 and s.chance(0.3):
            udp.unreachable()
        for _ in range(int(rate * 1.2)):
            udp.wait(1 / rate).send(size)
    return senders


def forgetful_user(s: Scene) -> list[str]:
    users, server = s.scattered(10), s.host()
    for user in users:
        for at in s.times(s.randint(1, 4), s.spread(0.02, 1)):
            s.ftp_login(user, server, at, s.count(1, 4), admitted=False)
        for at in s.times(s.randint(0, 3), 0.05):
            s.ftp_login(user, server, at, s.randint(0, 2), admitted=True)
    return users


def clumsy_office(s: Scene) -> list[str]:
    """One user who always needs a few tries, or many behind one address of whom some do."""
    gateway, server = s.host(), s.host()
    logins, clumsy = s.choice(((s.randint(3, 9), 1.0), (s.count(40, 900), s.uniform(0.05, 0.35))))
    for at in s.times(logins, s.spread(0.2, 20)):
        s.ftp_login(gateway, server, at, s.randint(1, 2) * s.chance(clumsy), admitted=True)
    return [gateway]


def refused_keys(s: Scene) -> list[str]:
    """Jobs whose keys are sometimes refused, and a few of whose keys are as long as a padded password."""
    client, server = s.host(), s.host()
    for at in s.times(s.count(10, 400), s.spread(0.05, 10)):
        s.ssh_login(client, server, at, [140] * s.randint(0, 5), admitted=s.chance(0.5))
    other = s.host()
    for at in s.times(s.randint(2, 6), 0.2):
        s.ssh_login(other, server, at, [148], admitted=False)
    return [client, other]


def shared_address(s: Scene) -> list[str]:
    """Many users or jobs log in from one address, and a few have a stale password."""
    gateway, server, every = s.host(), s.host(), s.count(4, 30)
    for number, at in enumerate(s.times(s.count(30, 30 * every), s.spread(0.2, 20)), 1):
        s.ftp_login(
            gateway, server, at, 0 if number % every else s.count(1, 3), admitted=bool(number % every)
        )
    return [gateway]


def telemetry(s: Scene) -> list[str]:
    """A few connections that report a little now and then, and expect no answer."""
    client = s.host()
    s.trickle(client, s.host(), s.randint(2, 28), s.choice((UNFINISHED_REQUEST, TLS_RECORD, b"")))
    return [client]


def polling(s: Scene) -> list[str]:
    client, server, sizes = s.host(), s.host(), (s.count(10, 500), s.count(10, 1400))
    for at in s.times(s.count(30, 2000), s.spread(0.1, 200)):
        s.capture.tcp(client, server, 3306, at=at).handshake().reply(74).send(sizes[0]).reply(
            sizes[1]
        ).close()
    return [client]


PLAYS = (
    *(retrying_client, offline_client, outage, busy_server, busy_resolver, asks_the_world, peer_to_peer),
    *(outage, busy_resolver, retrying_client),  # twice as many, as they border on floods in so many ways
    *(monitor, pinged_host, collector, one_way_streams, forgetful_user, shared_address, telemetry, polling),
    *(old_swarm, clumsy_office, refused_keys, telemetry),
)
