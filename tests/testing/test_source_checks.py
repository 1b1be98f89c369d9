"""`check_source` passes a sound source, and names each way of breaking the contract."""

import threading
from pathlib import Path

import pyarrow as pa
import pytest

from sentinel import Source
from sentinel.testing import check_source, follow_checks

LOG = Path("ports.log")


def add(port):
    with LOG.open("a") as log:
        log.write(f"port {port} open\n")


class Sound(Source):
    name = "ports"

    def recognises(self, file):
        return file.head.startswith(b"port ")

    def read(self, files, reading):
        for file in files:
            yield self.table(self.content(file), reading)

    def content(self, file):
        with file.open() as stream:
            return stream.read()

    def table(self, content, reading):
        ports = [self.port(line.split()) for line in content.splitlines()]
        ends = {"ts": 1.5, "src_ip": "192.0.2.1", "dst_ip": bytes(15) + b"\1", "protocol": 6}
        return pa.Table.from_pylist([ends | self.extra(reading) | {"dst_port": n} for n in ports if n])

    def port(self, words):
        whole = len(words) == 3 and words[1].isdigit() and int(words[1]) < 65536
        return int(words[1]) if whole else None

    def extra(self, reading):
        return {name: "open" for name in reading.keep if name.lower() == "status"}

    def follows(self, target):
        return target == str(LOG)

    def follow(self, target, place, reading):
        at = self.start(place)
        while True:
            fresh = LOG.read_bytes()[at:]
            at += len(fresh)
            yield self.table(fresh, reading) if fresh else None, self.place(at)

    def start(self, place):
        return place or 0

    def place(self, at):
        return at


def checked(**members):
    for port in range(1000, 1008):
        add(port)
    return check_source(type("Ports", (Sound,), members), LOG, keep=["status"], watch=str(LOG), add=add)


def test_a_sound_source_passes_and_its_records_are_returned():
    first = {"ts": 1.5, "src_ip": "192.0.2.1", "dst_ip": "::1", "protocol": 6, "status": "open"}
    assert checked().to_dict("records") == [first | {"dst_port": port} for port in range(1000, 1008)]


@pytest.mark.parametrize(
    ("member", "fault", "message"),
    [
        ("recognises", lambda _, file: False, "does not recognise"),
        ("recognises", lambda _, file: True, "none of its files"),
        ("recognises", lambda _, file: file.head.decode().startswith("port"), "Return False"),
        ("recognises", lambda _, file: file.path.suffix == ".log", "misses a compressed"),
        ("content", lambda _, file: file.path.read_bytes(), "compressed"),
        ("read", lambda *_: [{}], "pyarrow tables"),
        ("read", lambda *_: [], "no record"),
        ("extra", lambda *_: {"ts": None}, "lacks ts"),
        ("extra", lambda *_: {"ts": 1.7e12}, '"ts" must be seconds'),
        ("extra", lambda *_: {"protocol": "tcp"}, '"protocol" must be an integer'),
        ("extra", lambda *_: {"orig_bytes": -1}, '"orig_bytes" must be an integer'),
        ("extra", lambda *_: {"src_ip": "gateway"}, "an address"),
        ("extra", lambda *_: {"state": "open"}, "one of S0"),
        ("extra", lambda *_: {"bytes": 1}, "neither in FLOW_COLUMNS"),
        ("extra", lambda *_: {}, "Asked to keep"),
        ("extra", lambda _, reading: {"status": "open"} if "status" in reading.keep else {}, '"STATUS"'),
        ("extra", lambda _, reading: dict.fromkeys(reading.keep, ""), "changes more"),
        ("port", lambda _, words: int(words[1]) if words[1:] else None, "what the whole file does not"),
        ("port", lambda _, words: int(words[1]) if len(words) == 3 else None, "at byte"),
        ("port", lambda _, words: words[2] and int(words[1]), "cut after.*IndexError"),
        ("start", lambda _, place: 0, "repeats records after a restart"),
        ("start", lambda _, place: LOG.stat().st_size, "loses or repeats"),
        ("place", lambda _, at: {at}, "JSON cannot"),
        ("follows", lambda *_: True, "none of its targets"),
        ("follow", lambda *_: (batch for batch in [(None, 0)]), "ends by itself"),
    ],
)
def test_a_breach_of_the_contract_is_named(member, fault, message):
    with pytest.raises(AssertionError, match=message):
        checked(**{member: fault})


def test_a_source_that_never_yields_fails_and_does_not_hang(monkeypatch):
    monkeypatch.setattr(follow_checks, "PATIENCE", 0.01)
    over = threading.Event()
    with pytest.raises(AssertionError, match="hangs"):
        checked(start=lambda *_: over.wait() / 0)
    over.set()


def test_a_live_source_does_not_pass_with_its_following_unchecked():
    add(80)
    with pytest.raises(AssertionError, match="`watch` and `add`"):
        check_source(Sound, LOG)
