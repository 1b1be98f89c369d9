import fcntl
import socket
import struct
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from lab.hosts import wait_until
from sentinel import SentinelError
from sentinel.capture.live.ring import Ring
from sentinel.capture.live.sniffer import Sniffer

OURS = "udp port 7000"


class Tap:
    def __init__(self, source):
        self.source, self.stop, self.frames = source, threading.Event(), []
        self._batches = source.batches(self.stop)

    def read(self):
        batch = next(self._batches, None)
        if batch:
            self.frames += [(f["link"], bytes(batch.data[f["offset"] :][: f["size"]])) for f in batch.index]
        return batch

    def finish(self):
        self.stop.set()
        while self.read():
            pass
        return self.frames


@contextmanager
def tapped(host, *names, text=OURS, kind=Ring):
    with host.inside(), kind(names, text, 4 << 20, True) as source:
        source.start()
        yield Tap(source)


def send(host, address, count=1, data=b"same", port=7000):
    with (
        host.inside(),
        socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM) as s,
    ):
        for _ in range(count):
            s.sendto(data, (address, port))


@pytest.mark.parametrize("name", ["lo", "any"])
def test_datagrams_on_loopback_count_once_each_and_the_filter_holds(lab, name):
    host = lab.host("alone")
    with tapped(host, name) as tap:
        send(host, "127.0.0.1", 100)
        send(host, "127.0.0.1", 5, port=7001)
        assert [(link, frame[42:]) for link, frame in tap.finish()] == [(1, b"same")] * 100


def test_under_overload_processed_plus_dropped_equals_sent(lab):
    host = lab.host("alone")
    with tapped(host, "lo") as tap:
        for _ in range(3):
            send(host, "127.0.0.1", 6000, bytes(1000))
            tap.read()
        assert len(tap.finish()) + tap.source.dropped == 18_000
        assert tap.source.dropped > 0


@pytest.mark.parametrize("version", ["ip", "ip6"])
def test_packet_that_crosses_a_bridge_counts_once_on_any(lab, version):
    left, right = lab.host("left"), lab.host("right")
    with tapped(lab.switch, "any") as everywhere, tapped(right, "eth0") as receiver:
        send(left, getattr(right, version), 20)
        wait_until(lambda: receiver.read() and len(receiver.frames) == 20, "the datagrams")
        assert everywhere.finish() == receiver.frames


def test_routed_packet_counts_once_and_only_the_named_interfaces_count(lab):
    left, router, right = map(lab.host, ["left", "router", "right"])
    router.sysctl("net.ipv4.ip_forward=1", *(f"net.ipv4.conf.{n}.send_redirects=0" for n in ("all", "eth0")))
    left.configure(f"route add {right.ip} via {router.ip}")
    with tapped(lab.switch, left.port, right.port) as two, tapped(right, "eth0") as receiver:
        send(right, "127.0.0.1", 3)
        send(left, right.ip, 20)
        wait_until(lambda: receiver.read() and len(receiver.frames) >= 20, "the datagrams")
        assert len(two.finish()) == len(receiver.finish()) == 20


def test_capture_goes_on_after_an_interface_goes_down_or_is_made_anew(lab, caplog):
    host, other = lab.host("host"), lab.host("other")
    create = [f"link add name wire up type veth peer name wire netns {host.namespace}"]
    route = ["link set wire up arp off", f"route replace {other.ip} dev wire"]
    other.configure(*create, "link set wire up")
    with tapped(host, "wire") as tap:

        def arrives(data):
            send(host, other.ip, data=data)
            return tap.read() and any(frame.endswith(data) for _, frame in tap.frames)

        host.configure(*route, "link set wire down", *route)
        wait_until(lambda: arrives(b"up again"), "a packet")
        host.configure("link delete wire")
        wait_until(lambda: tap.read() and "wire is gone" in caplog.text, "the warning")
        other.configure(*create)
        host.configure(*route)
        wait_until(lambda: arrives(b"made anew"), "a packet")


def test_interface_without_ethernet_gives_bare_packets(lab):
    host, other = lab.host("host"), lab.host("other")
    host.configure("tuntap add tunnel mode tun", "link set tunnel up", f"route add {other.ip} dev tunnel")
    with host.inside(), Path("/dev/net/tun").open("r+b", buffering=0) as tunnel, tapped(host, "any") as tap:
        fcntl.ioctl(tunnel, 0x400454CA, struct.pack("16sH", b"tunnel", 1))  # attaching gives it a carrier

        def arrives():
            send(host, other.ip, port=7001)
            send(host, other.ip)
            return tap.read() and tap.frames

        wait_until(arrives, "a packet")
        assert {(link, frame[0], frame[22:24], frame[28:]) for link, frame in tap.finish()} == {
            (101, 0x45, (7000).to_bytes(2), b"same")
        }


def test_unknown_interface_and_bad_filter_are_named(lab):
    host = lab.host("alone")
    with pytest.raises(SentinelError, match=r'no interface "eth9".*eth0'), tapped(host, "eth9"):
        pass
    with pytest.raises(SentinelError, match="pcap-filter"), tapped(host, "lo", text="port eighty-one"):
        pass


def test_scapys_sniffer_gives_the_frames_that_the_ring_gives(lab):
    left, right = lab.host("left"), lab.host("right")
    with tapped(right, "eth0") as ring, tapped(right, "eth0", kind=Sniffer) as sniffer:
        send(left, right.ip, 10)
        wait_until(lambda: sniffer.read() and len(sniffer.frames) == 10, "the datagrams")
        assert sniffer.finish() == ring.finish()
