from collections import Counter
from dataclasses import replace

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import CookedLinux, CookedLinuxV2

from sentinel import Host, SentinelError
from sentinel.capture.sources import read_capture
from sentinel.capture.stream import decoded
from tests.traffic import A6, B6, A, B, ends, pcap, saved

FOUR, SIX = IP(src=A, dst=B), IPv6(src=A6, dst=B6)


def kept(data, text):
    return ends(data, "src_ip", "protocol", host=Host({"capture": {"filter": text}}))


@pytest.mark.parametrize(("link", "order"), [(0, "little"), (0, "big"), (108, "big")])
@pytest.mark.parametrize("ipv6_family", [24, 28, 30])
def test_a_filter_works_on_the_loopback_of_any_bsd(link, order, ipv6_family):
    frames = [
        family.to_bytes(4, order) + bytes(ip / transport)
        for family, ip in ((2, FOUR), (ipv6_family, SIX))
        for transport in (TCP(), UDP())
    ]
    assert kept(pcap(frames, link), "tcp") == [(A, 6), (A6, 6)]
    assert kept(pcap(frames, link), "not tcp") == [(A, 17), (A6, 17)]


@pytest.mark.parametrize("text", ["inbound", "tcp and not outbound"])
def test_a_filter_that_needs_what_the_file_lacks_is_refused_with_the_cause(text):
    with pytest.raises(SentinelError, match="inbound/outbound not supported"):
        kept(pcap([FOUR / TCP()], 101), text)


@pytest.mark.parametrize(("link", "header"), [(113, CookedLinux), (276, CookedLinuxV2)])
def test_a_cooked_capture_can_be_filtered_by_direction(link, header):
    data = pcap([header(pkttype=0) / FOUR / TCP(), header(pkttype=4) / FOUR / UDP()], link)
    assert (kept(data, "inbound"), kept(data, "outbound")) == ([(A, 6)], [(A, 17)])


def test_what_the_kernel_has_filtered_is_not_filtered_again():
    live = (replace(frames, filtered=True) for frames in read_capture(saved(pcap([FOUR / TCP()], 101))))
    assert [len(packets) for _, packets in decoded(live, Counter(), "inbound")] == [1]
