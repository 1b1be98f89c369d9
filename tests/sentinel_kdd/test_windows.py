import math

import pytest

from sentinel.testing import Capture
from sentinel_kdd.columns import WINDOWS
from tests.traffic import A, B, ends, medley, snapshots

NAMES = [column.name for column in WINDOWS]


def service(row):
    return row.protocol, row.dst_port if row.protocol_type != "icmp" else row.src_port


def brute_force(window, row):
    """One window's figures, straight from their definitions."""
    host = [other for other in window if other.dst_ip == row.dst_ip]
    same = [other for other in window if service(other) == service(row)]

    def rate(part, whole):
        return math.floor(100 * part / len(whole) + 0.5) / 100

    def share(rows, test):
        return rate(sum(map(test, rows)), rows)

    def variety(rows, key):
        distinct = len(set(map(key, rows)))
        return rate(distinct, rows) if distinct > 1 else 0

    figures = {"count": len(host), "srv_count": len(same)}
    for name, flags in (
        ("serror_rate", ("S0", "S2", "S3", "SH")),
        ("rerror_rate", ("REJ", "RSTO", "RSTR", "RSTOS0")),
    ):
        figures[name] = share(host, lambda other, flags=flags: other.flag in flags)
        figures[f"srv_{name}"] = share(same, lambda other, flags=flags: other.flag in flags)
    return figures | {
        "same_srv_rate": share(host, lambda other: service(other) == service(row)),
        "same_src_port_rate": share(host, lambda other: other.src_port == row.src_port),
        "diff_srv_rate": variety(host, service),
        "srv_diff_host_rate": variety(same, lambda other: other.dst_ip),
    }


@pytest.mark.parametrize(("seed", "seconds"), [(1, 30), (2, 2.5), (3, 500)])
def test_windows_equal_a_brute_force_calculation(seed, seconds):
    rows = snapshots(medley(seed, count=600, seconds=seconds))
    starts = list(rows.query("event == 'start'").rename(columns={"count": "n"}).itertuples())
    expected = {}
    for i, row in enumerate(starts):
        recent = brute_force(
            [o for o in starts[: i + 1] if row.start_clock - o.start_clock <= 2_000_000], row
        )
        latest = brute_force(starts[max(0, i - 254) : i + 1], row)
        figures = recent | {f"dst_host_{name}": value for name, value in latest.items()}
        expected[row.connection] = [figures[name] for name in NAMES]
    for connection, *values in rows[["connection", *NAMES]].itertuples(index=False):
        assert values == pytest.approx(expected[connection], abs=1e-6)


def test_counts_stop_at_511_and_255_and_a_flood_counts_from_its_starts():
    capture = Capture()
    for i in range(600):
        capture.tcp(A, B, 80, at=i / 1000).syn()
    assert ends(capture, "count", "srv_count", "dst_host_count", "serror_rate")[-1] == (511, 511, 255, 1)


def test_open_connections_are_no_syn_errors_and_land_needs_address_and_port():
    capture = Capture()
    capture.tcp(A, B, 80).handshake()
    capture.tcp(B, B, 139, sport=139, at=5).syn()
    capture.udp(A, B, 123, sport=123, at=10).send(48)
    assert ends(capture, "service", "flag", "serror_rate", "land") == [
        ("http", "S1", 0, 0),
        ("netbios_ssn", "S0", 1, 1),
        ("ntp_u", "SF", 0, 0),
    ]
