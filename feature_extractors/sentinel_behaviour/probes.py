"""Connections that lead nowhere, counted by sender and by target: scans, sweeps and floods."""

from typing import NamedTuple

import numpy as np

from sentinel.kernels import SEED, Array, Record, helper, kernel, mix
from sentinel_behaviour import columns as c
from sentinel_behaviour.rows import ACK, FIN, ICMP, RST, START, SYN, TCP, UDP, UPDATE, received, sent
from sentinel_behaviour.tally import Tally, add, add_member, count, new_tally, pair, share

FEW_PACKETS = 3
"""More than this in the first second is a stream of which we see one side, and no search for a service."""
PACKETS_PER_ANSWER = 500
"""With fewer answers than one in so many datagrams, a flow is unanswered."""
FIRST_CLIENT_PORT, FIRST_EPHEMERAL_PORT = 1024, 32768
TRACEROUTE = 33434, 33689
CROWD = 1000
"""Senders at one target beyond which their addresses are taken to be forged."""
LONGEST_CHECK = 16_384
"""Bytes that a health check may take, with a TLS handshake."""
GROUP_PACKETS = 50
"""The most datagrams in a second with which one device answers a group's question."""
MOST_PACKETS = 10_000
"""What one connection can add to `target_packets`, so that the sum fits its counter."""


class Windows(NamedTuple):
    seed: int
    ports: Tally
    hosts: Tally
    neighbours: Tally
    sizes: Tally
    services: Tally
    questions: Tally
    """Datagrams that may be answered from another port, or by any member of a group."""
    alive: Tally
    """The services that have answered a sender's ping, SYN or short request."""
    served: Tally
    """The sender's connections to a service that were no probes."""
    targets: Tally
    target_sizes: Tally
    visits: Tally
    """The connections to a target that were no probes."""
    group_answers: Tally


def new_windows() -> Windows:
    return Windows(SEED, *map(new_tally, [c.LONG_SECONDS] * 8 + [c.SHORT_SECONDS] * 4))


@kernel
def follow_probes(windows: Windows, rows: Array, by_slot: Array, out: Array) -> None:
    """A probe keeps the counts of its start for as long as it stays one. `out` comes zeroed."""
    for i in range(len(rows)):
        row = rows[i]
        kind, kept = kind_of(row), by_slot[row.slot]
        if row.event == START:
            by_slot[row.slot] = out[i]
            kept.probe = c.NONE if kind and _answers_question(windows, row) else kind
            _count_start(windows, row, kept)
        elif row.event == UPDATE and row.protocol == UDP:
            _note_question(windows, row)
        if kind and kept.probe:
            out[i] = kept
            _describe(row, out[i])


@helper
def kind_of(row: Record) -> int:
    if row.trust or row.broadcast:
        return c.NONE
    if row.protocol == TCP:
        return _tcp_kind(row)
    if row.protocol != UDP:
        return _icmp_kind(row)
    if received(row)[0] * PACKETS_PER_ANSWER >= sent(row)[0]:
        return c.NONE
    # A scanner may borrow a server's port, but a server's reply is never empty.
    return c.STRAY_REPLY if row.reversed and sent(row)[1] else c.UDP_PROBE


@helper
def _tcp_kind(row: Record) -> int:
    (packets, size, flags), (answers, answer_size, answer_flags) = sent(row), received(row)
    if row.opening & (SYN | ACK) == SYN:
        # Where the capture has one side only, or lost a packet, a real handshake cannot be verified.
        went_on = flags & ACK and (row.turns or not answers)
        return c.NONE if went_on else c.SYN_PROBE
    # Acknowledgements show the other end's bytes, even where its packets are out of sight.
    if answer_size or (size and packets > FEW_PACKETS) or (answers and not answer_flags & RST):
        return c.NONE
    own_port, port = (row.dst_port, row.src_port) if row.reversed else (row.src_port, row.dst_port)
    # What is left of a connection that we forgot or never saw goes from a server's port to a client's.
    left_over = row.opening & ACK and (size or own_port < port or port >= FIRST_EPHEMERAL_PORT)
    from_server = port >= FIRST_CLIENT_PORT and (row.reversed or left_over)
    return c.STRAY_REPLY if from_server or row.opening & (SYN | RST) else c.FLAGS_PROBE


@helper
def _icmp_kind(row: Record) -> int:
    kind = row.src_port
    if kind in (8, 13, 15, 17) if row.protocol == ICMP else kind == 128:
        return c.PING
    neighbour_discovery = row.protocol != ICMP and kind > 129
    return c.NONE if row.solicited or neighbour_discovery or received(row)[0] else c.STRAY_REPLY


@helper
def _note_question(windows: Windows, row: Record) -> None:
    if not row.resp_packets:
        to_group = row.broadcast or (not row.dst_hi and row.dst_lo & 0xFF == 0xFF)
        asked = 0 if to_group else mix(row.dst_hi, row.dst_lo)
        add(windows.questions, row.clock, _question(windows, row.src_hi, row.src_lo, row.src_port, asked))


@helper
def _answers_question(windows: Windows, row: Record) -> bool:
    """Whether a datagram goes to a port from which its sender, or a group, was asked: TFTP, SSDP, NetBIOS."""
    if row.protocol != UDP:
        return False
    src, dst = (row.src_hi, row.src_lo, row.src_port), (row.dst_hi, row.dst_lo, row.dst_port)
    (hi, lo, port), sender = (src, dst) if row.reversed else (dst, src)
    if count(windows.questions, row.clock, _question(windows, hi, lo, port, mix(sender[0], sender[1]))):
        return True
    # Anyone can claim to answer a group, so a flood of that is still a flood.
    asked = count(windows.questions, row.clock, _question(windows, hi, lo, port, 0))
    few = asked and sent(row)[0] <= GROUP_PACKETS
    return bool(few and add(windows.group_answers, row.start_clock, row.receiver_key) <= CROWD)


@helper
def _question(windows: Windows, hi: int, lo: int, port: int, asked: int) -> int:
    return mix(mix(mix(mix(windows.seed, hi), lo), port), asked)


@helper
def _count_start(windows: Windows, row: Record, out: Record) -> None:
    now, packets = row.start_clock, sent(row)[0]
    if out.probe:
        _count_at_target(windows, row, out)
    else:
        add(windows.visits, now, row.receiver_key)
    # Replies are the doing of whoever asked. Forged crowds would push real scanners out of the long window.
    if out.probe == c.STRAY_REPLY or (out.target_sources > CROWD and out.pair_probes <= FEW_PACKETS):
        return
    if row.protocol == UDP:
        _note_question(windows, row)
    service = _service(row)
    key = mix(row.sender_key, service)
    if row.trust and row.orig_bytes + row.resp_bytes <= LONGEST_CHECK:
        add(windows.alive, now, pair(key, row.receiver_key))
    if (
        not out.probe
        or (out.probe == c.UDP_PROBE and packets > FEW_PACKETS)
        or _checks(windows, row, key, out)
    ):
        add(windows.served, now, key)
    else:
        _count_search(windows, row, service, out)


@helper
def _checks(windows: Windows, row: Record, key: int, out: Record) -> bool:
    """Whether a ping or a SYN goes to a service that is there, or lately was, as a health check does."""
    answers, _, flags = received(row)
    key = pair(key, row.receiver_key)
    if answers if out.probe == c.PING else out.probe == c.SYN_PROBE and flags & SYN:
        add(windows.alive, row.start_clock, key)
        return True
    return count(windows.alive, row.start_clock, key) > 0


@helper
def _count_at_target(windows: Windows, row: Record, out: Record) -> None:
    now, key = row.start_clock, row.receiver_key
    target = add_member(windows.targets, now, key, row.sender_key, min(sent(row)[0], MOST_PACKETS))
    out.target_probes, out.target_sources, out.target_packets, out.pair_probes = target
    out.target_share = share(target.items, target.items + count(windows.visits, now, key))
    if row.protocol == UDP:
        out.target_alike = _alike(windows.target_sizes, row, key, target.items)


@helper
def _count_search(windows: Windows, row: Record, service: int, out: Record) -> None:
    now, sender, receiver = row.start_clock, row.sender_key, row.receiver_key
    out.probed_ports = add_member(windows.ports, now, pair(sender, receiver), service, 0).members
    if out.probe == c.FLAGS_PROBE and row.opening & ACK and (row.opening & FIN or sent(row)[1]):
        return  # a client that winds up old connections is no sweeper
    services = add_member(windows.services, now, sender, service, 0)
    out.probed_variety = share(services.members, services.items)
    neighbourhood = mix(sender, mix(windows.seed, _neighbourhood(row)))
    out.probed_neighbours = add_member(windows.neighbours, now, neighbourhood, receiver, 0).members
    key = mix(sender, service)
    hosts = add_member(windows.hosts, now, key, receiver, 0)
    out.probed_hosts = hosts.members
    out.probed_share = share(hosts.items, hosts.items + count(windows.served, now, key))
    if row.protocol == UDP:
        out.probed_alike = _alike(windows.sizes, row, key, hosts.items)


@helper
def _alike(sizes: Tally, row: Record, key: int, probes: int) -> float:
    """Tools repeat one payload, where real queries vary."""
    return share(min(add(sizes, row.start_clock, mix(key, _size(row))), probes), probes)


@helper
def _service(row: Record) -> int:
    """The receiver's protocol and port, or the ICMP type. Traceroute's ports count as one."""
    port = row.dst_port if row.protocol in (TCP, UDP) and not row.reversed else row.src_port
    if row.protocol == UDP and TRACEROUTE[0] <= port <= TRACEROUTE[1]:
        port = TRACEROUTE[0]
    return int(np.int64(row.protocol) << 16 | port)


@helper
def _neighbourhood(row: Record) -> int:
    """The receiver's /24, or for IPv6 its /48."""
    hi, lo = (row.src_hi, row.src_lo) if row.reversed else (row.dst_hi, row.dst_lo)
    return int(hi >> 16 if hi else lo >> 8)


@helper
def _size(row: Record) -> int:
    packets, size, _ = sent(row)
    return min(size // max(packets, 1), 0xFFFF)


@helper
def _describe(row: Record, out: Record) -> None:
    out.probe_refused = row.unreachable or received(row)[2] & RST != 0
    out.probe_size = _size(row)
    out.probe_rate = np.ceil(sent(row)[0] / max(row.elapsed, 1.0))
