"""The live figures, measured in the lab. Needs root. Run from the project's root:

python -m benchmarks.live loss CAPTURE      packets lost at tcpreplay's top speed, beside NFStream
python -m benchmarks.live cpu CAPTURE       CPU time per packet at a rate that both keep up with
python -m benchmarks.live memory CAPTURE    resident memory over a long flood
python -m benchmarks.live latency           from nmap's first packet to its block

CAPTURE is replayed on the loopback interface of a namespace with no way out, and may hold no address
outside 127.0.0.0/8.
"""

import argparse
import os
import re
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

from lab import servers
from lab.hosts import Host, wait_until
from lab.network import Lab, unavailable
from lab.sentinels import Sentinel
from sentinel.capture.sources import read_captures

SETTLE = 4
"""Seconds after a replay in which each tool finishes its work. They count towards its CPU time."""

# One meter, as sentinel is one process; no dissection or statistics, which is NFStream's quickest setting.
NFSTREAM = """
from nfstream import NFStreamer
streamer = NFStreamer(source="lo", n_meters=1, n_dissections=0, statistical_analysis=False, idle_timeout=2)
total = 0
for number, flow in enumerate(streamer):
    if flow.dst_port != 9:
        total += flow.bidirectional_packets
    if flow.dst_port == 9 or number % 1000 == 0:
        print(total, flush=True)
"""


def loopback_capture(name: str) -> Path:
    """The path, if every frame is IPv4 over Ethernet from and to 127.0.0.0/8."""
    path = Path(name).resolve()
    for frames in read_captures([path]):
        index, data = frames.index, frames.data
        plain = (index["link"] == 1).all() and (index["size"] >= 34).all()
        wanted = {12: 0x08, 13: 0x00, 26: 127, 30: 127}
        if not plain or any((data[index["offset"] + at] != value).any() for at, value in wanted.items()):
            raise argparse.ArgumentTypeError(f"{name} has a frame that is not from and to 127.0.0.0/8")
    return path


def quiet_host(lab: Lab, name: str) -> Host:
    """Its kernel answers none of the replayed packets, so a tool sees exactly what was sent."""
    host = lab.host(name)
    host.drop("meta iifname lo", hook="prerouting")
    return host


def replay(host: Host, capture: Path, *options: object) -> tuple[int, float]:
    """Packets sent, and packets a second."""
    report = host.run("tcpreplay", "--intf1=lo", "--preload-pcap", *options, capture, limit=600).stdout
    sent, rate = re.search(r"Successful packets:\s+(\d+)", report), re.search(r"([\d.]+) pps", report)
    assert sent and rate, report
    return int(sent[1]), float(rate[1])


def cpu_seconds(leader: int) -> float:
    """Of every process in the session that `leader` leads."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if int(fields[3]) == leader:
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def measured_replay(host: Host, leader: int, capture: Path, *options: object) -> dict[str, float]:
    before = cpu_seconds(leader)
    sent, rate = replay(host, capture, *options)
    time.sleep(SETTLE)
    return {"sent": sent, "rate": rate, "cpu": cpu_seconds(leader) - before}


def run_sentinel(host: Host, capture: Path, *options: object) -> dict[str, float]:
    sentinel = Sentinel(host, "lo")
    result = measured_replay(host, sentinel.process.pid, capture, *options)
    return {**result, "seen": sentinel.stop()["packets"]}


def run_nfstream(host: Host, capture: Path, *options: object) -> dict[str, float]:
    output = host.folder / "nfstream.log"
    with output.open("w") as log:
        process = host.start(sys.executable, "-c", NFSTREAM, stdout=log, limit=900)
    with host.inside():
        marker = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)

    def totals() -> list[str]:
        """NFStream expires flows as packets come, and reports its count at each marker's flow."""
        for _ in range(20):
            marker.sendto(b"", (f"127.0.0.{1 + int(time.time() * 10) % 250}", 9))
            time.sleep(0.01)
        return output.read_text().split()

    with marker:
        wait_until(totals, "NFStream", 120)
        result = measured_replay(host, process.pid, capture, *options)
        last, changed = "", time.monotonic()
        while time.monotonic() - changed < 8:
            if (total := totals()[-1]) != last:
                last, changed = total, time.monotonic()
    os.killpg(process.pid, 9)
    process.wait()
    return {**result, "seen": int(last)}


def side_by_side(args: argparse.Namespace, *options: object) -> dict[str, list[dict[str, float]]]:
    results: dict[str, list[dict[str, float]]] = {"sentinel": [], "NFStream": []}
    for _ in range(args.runs):
        for name, run in ("sentinel", run_sentinel), ("NFStream", run_nfstream):
            with Lab() as lab:
                result = run(quiet_host(lab, "sensor"), args.capture, *options)
            results[name].append(result)
            print(
                f"{name}: {result['sent']:,} sent at {result['rate']:,.0f}/s, "
                f"{1 - result['seen'] / result['sent']:.2%} lost ({result['sent'] - result['seen']:,}), "
                f"{per_packet(result):.2f} us of CPU per packet seen",
                flush=True,
            )
    return results


def per_packet(result: dict[str, float]) -> float:
    return 1e6 * result["cpu"] / result["seen"]


def loss(args: argparse.Namespace) -> None:
    side_by_side(args, "--topspeed")


def cpu(args: argparse.Namespace) -> None:
    results = side_by_side(args, f"--pps={args.rate}", "--pps-multi=20")
    ours, theirs = (statistics.median(map(per_packet, runs)) for runs in results.values())
    print(f"medians: sentinel {ours:.2f} us, NFStream {theirs:.2f} us, ratio {ours / theirs:.2f}")


def memory(args: argparse.Namespace) -> None:
    with Lab() as lab:
        host = quiet_host(lab, "sensor")
        sentinel = Sentinel(host, "lo", limit=args.seconds + 600)
        options = "--preload-pcap", "--loop=0", f"--pps={args.rate}", f"--duration={args.seconds}"
        pace = "--timer=nano", "--pps-multi=100"
        flood = host.start("tcpreplay", "--intf1=lo", *pace, *options, args.capture, limit=args.seconds + 60)
        for step in range(1, 21):
            time.sleep(args.seconds / 20)
            print(f"{step * args.seconds / 20:5.0f} s  {sentinel.resident()} MiB", flush=True)
        flood.wait()
        print(sentinel.stop())


def latency(args: argparse.Namespace) -> None:
    with Lab() as lab:
        server = lab.host("server")
        servers.web(server)
        sentinel = Sentinel(server, "eth0", "--block", "--block-unverified")
        times = [time_to_block(sentinel, lab.host(f"scanner{run}")) for run in range(args.runs)]
        sentinel.stop()
    print(f"median {statistics.median(times):.2f} s, worst {max(times):.2f} s, of {len(times)} scans")


def time_to_block(sentinel: Sentinel, scanner: Host) -> float:
    """From the first packet that the scanner sends, its ARP request, until the kernel's set has it."""
    with scanner.inside():
        tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(3))
    with tap:
        tap.settimeout(30)
        scan = scanner.start("nmap", "-n", "-sS", sentinel.host.ip, limit=30, stdout=subprocess.DEVNULL)
        while socket.inet_aton(scanner.ip) not in tap.recv(100):
            pass
        first = time.monotonic()
    wait_until(lambda: scanner.ip in sentinel.blocked(), "the block")
    seconds = time.monotonic() - first
    scan.wait()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    figures = parser.add_subparsers(required=True)
    for figure, defaults in {
        loss: {"runs": 3},
        cpu: {"runs": 3, "rate": 50_000},
        memory: {"seconds": 600, "rate": 20_000},
        latency: {"runs": 10},
    }.items():
        command = figures.add_parser(figure.__name__)
        command.set_defaults(figure=figure)
        if figure is not latency:
            command.add_argument("capture", type=loopback_capture)
        for name, default in defaults.items():
            command.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    args = parser.parse_args()
    if reason := unavailable("nft", "nmap", "nginx", "tcpreplay"):
        sys.exit(reason)
    args.figure(args)


if __name__ == "__main__":
    main()
