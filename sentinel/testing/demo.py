"""Two minutes of a small office, with one attack of each kind that the starter model knows.

The addresses are from the ranges reserved for documentation and for tests.
"""

import random

from sentinel.testing import Capture

WEB, FILES, RESOLVER = "192.0.2.10", "192.0.2.11", "192.0.2.12"
DESKS = [f"192.0.2.{number}" for number in range(100, 120)]
SCANNER, SWEEPER, GUESSER, STALLER = "203.0.113.7", "203.0.113.21", "203.0.113.66", "203.0.113.90"


def demo_capture() -> Capture:
    capture, chance = Capture(), random.Random(0)
    _office(capture, chance)
    for number, port in enumerate(chance.sample(range(1, 10_000), 1000)):
        capture.tcp(SCANNER, WEB, port, at=10 + number / 500).refused()
    for number in range(1, 255):
        capture.udp(SWEEPER, f"192.0.2.{number}", 161, at=25 + number / 50).send(40)
    for number in range(40):
        _ftp_login(capture, GUESSER, 40 + number / 2, wrong=3, right=0)
    for number in range(150):
        request = capture.tcp(STALLER, WEB, 80, at=60 + number / 50).handshake().send(b"GET / HTTP/1.1\r\n")
        for _ in range(4):
            request.wait(8).send(b"X-Wait: 1\r\n")
    for number in range(3000):
        forged = f"198.18.{chance.randrange(256)}.{chance.randrange(1, 255)}"
        capture.tcp(forged, WEB, 443, at=100 + number / 1500).syn()
    return capture


def _office(capture: Capture, chance: random.Random) -> None:
    for number in range(600):
        desk, at = chance.choice(DESKS), number / 5
        site = WEB if number % 4 == 0 else f"198.51.100.{chance.randrange(1, 60)}"
        capture.udp(desk, RESOLVER, 53, at=at).send(chance.randint(30, 60)).reply(chance.randint(60, 200))
        page = capture.tcp(desk, site, 443, at=at + 0.02).handshake().send(chance.randint(200, 900))
        page.reply(chance.randint(300, 6000)).close()
    # These two look a little like attacks: a user who mistypes twice, and a printer that is off.
    _ftp_login(capture, DESKS[0], 30, wrong=2, right=1)
    for number in range(30):
        capture.tcp(DESKS[1], "192.0.2.30", 9100, at=4 * number).syn()


def _ftp_login(capture: Capture, client: str, at: float, wrong: int, right: int) -> None:
    session = capture.tcp(client, FILES, 21, at=at).handshake().reply(b"220 Ready\r\n")
    for answer in [b"530 Login incorrect\r\n"] * wrong + [b"230 Welcome\r\n"] * right:
        session.send(b"USER demo\r\n").reply(b"331 Password\r\n").send(b"PASS demo\r\n").wait(1).reply(answer)
    session.close()
