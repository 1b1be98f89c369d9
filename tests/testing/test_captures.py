import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, UDPerror
from scapy.layers.inet6 import ICMPv6DestUnreach, IPv6
from scapy.layers.l2 import Ether
from scapy.utils import rdpcap

from sentinel.testing import Capture

PAIRS = [("192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2")]


def packets(capture):
    return list(rdpcap(str(capture.write("built.pcap"))))


@pytest.mark.parametrize("pair", PAIRS)
def test_every_length_and_checksum_is_what_scapy_computes(pair):
    capture = Capture()
    capture.tcp(*pair, 80).handshake().send(b"odd").reply(3001).close()
    capture.udp(*pair, 4000).send(31).reply(b"answer").send().unreachable()
    capture.ping(*pair).send().reply()
    for packet in packets(capture):
        rebuilt = packet.copy()
        network = rebuilt[IP if IP in rebuilt else IPv6]
        for layer in network, network.payload:
            for name in {"chksum", "cksum", "len", "plen"} & set(layer.fields):
                delattr(layer, name)
        assert bytes(rebuilt) == bytes(packet)


def test_a_conversation_acknowledges_exactly_what_was_sent():
    capture = Capture()
    capture.tcp(*PAIRS[0], 80).handshake().send(10).reply(2000).close("server")
    segments = [packet[TCP] for packet in packets(capture)]
    assert " ".join(str(s.flags) for s in segments) == "S SA A PA A A PA A FA FA A"
    assert segments[-1].ack - segments[0].seq == 1 + 10 + 1
    assert segments[-2].ack - segments[1].seq == 1 + 2000 + 1


def test_offsets_retransmit_and_leave_gaps_across_the_wrap():
    capture = Capture()
    tcp = capture.tcp(*PAIRS[0], 80)
    tcp.next_seq["client"] = 2**32 - 5
    tcp.segment("A", 10).segment("A", 10, seq=-10).segment("A", 10, seq=100).segment("")
    assert [packet[TCP].seq for packet in packets(capture)] == [2**32 - 5, 2**32 - 5, 105, 115]


def test_packets_are_written_in_time_order():
    capture = Capture(start=1000)
    capture.udp(*PAIRS[0], 1, at=2, rtt=0.5).send().reply().wait(3).send()
    capture.udp(*PAIRS[0], 2, at=2.1).send()
    assert [float(packet.time) for packet in packets(capture)] == [1002, 1002.1, 1002.25, 1005.25]


def test_an_unreachable_quotes_the_probe():
    capture = Capture()
    capture.udp(*PAIRS[0], 7).send().unreachable("host", router="192.0.2.254")
    capture.udp(*PAIRS[1], 9, at=1).send().unreachable()
    _, four, probe, six = packets(capture)
    assert (four[IP].src, four[ICMP].type, four[ICMP].code, four[UDPerror].dport) == ("192.0.2.254", 3, 1, 7)
    assert (six[ICMPv6DestUnreach].code, six[UDPerror].sport) == (4, probe[UDP].sport)


def test_a_scapy_frame_can_be_added():
    capture = Capture()
    frame = bytes(Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02", type=0x9000) / b"other")
    capture.frame(0, frame)
    assert [bytes(packet) for packet in packets(capture)] == [frame]


def test_mixed_ip_versions_are_refused():
    with pytest.raises(ValueError, match="different IP versions"):
        Capture().tcp("192.0.2.1", "2001:db8::2", 80)
