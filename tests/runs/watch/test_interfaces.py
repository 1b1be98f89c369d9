"""`sentinel watch` in the lab, with the starter model, real tools and a real firewall."""

import shutil
import signal
import socket
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pytest

from lab import clients, servers
from lab.hosts import wait_until
from lab.sentinels import Sentinel
from lab.ssh_clients import attempt
from sentinel import Host
from sentinel.model.starter import MODEL
from sentinel.runs.watch.records import Records, record_files

BLOCK_ANYONE = "eth0", "--block", "--block-unverified"


@pytest.fixture
def server(lab):
    host = lab.host("server")
    servers.web(host)
    return host


@pytest.fixture
def attacker(lab):
    return lab.host("attacker")


def scan(attacker, address):
    attacker.run("nmap", "-n", "-Pn", "-sS", "--max-retries=0", *["-6"] * (":" in address), address)


def only(*capabilities):
    """Words that take every other capability from a command."""
    return "setpriv", "--inh-caps=-all", "--bounding-set=" + ",".join(["-all", *capabilities])


@contextmanager
def browsing(client, server):
    """The client fetches a page again and again, and must get it every time."""
    done, results = threading.Event(), []

    def browse():
        while not results or not done.wait(0.1):
            results.append(clients.fetch(client, server.ip, limit=30))

    with ThreadPoolExecutor() as pool:
        browser = pool.submit(browse)
        try:
            yield
        finally:
            done.set()
        browser.result()
    assert all(results)


def test_scanner_is_cut_off_while_the_client_works_and_gets_back_in_at_expiry(lab, server, attacker):
    capabilities = only("+net_raw", "+net_admin")
    sentinel = Sentinel(server, *BLOCK_ANYONE, settings="policy.block = 5", prefix=capabilities)
    with browsing(lab.host("client"), server):
        scan(attacker, server.ip)
        wait_until(lambda: sentinel.blocked() == {attacker.ip}, "the block")
        assert not clients.fetch(attacker, server.ip, limit=0.3) or not sentinel.blocked()
        wait_until(lambda: clients.fetch(attacker, server.ip, limit=0.3), "the expiry")
        sentinel.wait_for("its block expired")
    sentinel.stop(signal.SIGINT)
    assert [event["sentinel"]["status"] for event in sentinel.events("decision")][-2:] == [
        "Blocked",
        "Trusted",
    ]
    assert {event["sentinel"]["node"] for event in sentinel.events("decision")} == {attacker.ip}
    assert len(sentinel.events("incident_end")) == 1


def test_scan_is_one_incident_with_a_count_and_blocks_nobody_by_default(server, attacker):
    sentinel = Sentinel(server, "eth0", "--block")
    scan(attacker, server.ip)
    sentinel.wait_for("malicious")
    assert clients.fetch(attacker, server.ip, limit=30)
    sentinel.stop()
    (end,) = sentinel.events("incident_end")
    assert (end["src_ip"], end["sentinel"]["verdict"]) == (attacker.ip, "malicious")
    assert 900 <= end["sentinel"]["connections"] <= 1001
    assert "could be forged" in end["sentinel"]["action"]
    assert len(sentinel.events()) <= 2
    assert not sentinel.blocked()


def test_client_is_never_blocked_in_a_forged_flood_that_uses_its_address(lab, server, attacker):
    client = lab.host("client")
    forged = [*lab.assign(attacker, 100), *[client.ip] * 60]
    # Short periods, so that the flood lasts long enough for Waiting too.
    sentinel = Sentinel(server, "eth0", "--block", settings="policy.period = 1")
    with browsing(client, server):
        for kind in "S", "A", "udp":
            clients.flood(attacker, server.ip, 80, forged, count=2400, rate=2000, kind=kind)
        sentinel.wait_for("malicious")
    sentinel.stop()
    assert {event["sentinel"]["status"] for event in sentinel.events("decision")} <= {"Suspicious", "Trusted"}
    assert not sentinel.blocked()
    assert [event for event in sentinel.events() if "src_ip" not in event and event["dest_ip"] == server.ip]


def test_password_guesser_is_blocked_and_a_user_who_mistypes_twice_is_not(lab, server, attacker):
    user = lab.host("user")
    servers.ftp(server)
    servers.ssh(server)
    sentinel = Sentinel(server, "eth0", "--block")
    assert clients.log_in(user, server.ip, mistakes=2)
    clients.guess(attacker, "ftp", server.ip, 21, passwords=2000)
    wait_until(lambda: sentinel.blocked() == {attacker.ip}, "the block", 60)
    assert sentinel.events()[-1]["sentinel"]["verified"]
    assert clients.log_in(user, server.ip, mistakes=2)
    assert user.ip not in str(sentinel.events())


def test_gateway_and_logged_in_operator_are_not_blocked_even_for_a_scan(lab, server):
    gateway, operator = lab.host("gateway"), lab.host("operator")
    server.configure(f"route add {lab.assign(gateway, 1)[0]} via {gateway.ip}")
    servers.ssh(server)
    sentinel = Sentinel(server, *BLOCK_ANYONE)
    flag = server.folder / "flag"
    flag.touch()
    flag.chmod(0o666)
    with ThreadPoolExecutor() as pool:
        stay = f"echo in > {flag}; while [ -e {flag} ]; do sleep 0.1; done"
        login = pool.submit(clients.log_in, operator, server.ip, command=stay)
        try:
            wait_until(flag.read_text, "the login")
            for host in gateway, operator:
                scan(host, server.ip)
            sentinel.wait_for(f"{gateway.ip} is a gateway")
            sentinel.wait_for(f"{operator.ip} is logged in over SSH")
        finally:
            flag.unlink()
        assert login.result()
    assert not sentinel.blocked()


def test_blocks_outlive_a_flush_and_a_restart_and_expire_after_kill_9(lab, server, attacker):
    def seconds_left():
        listing = server.run("nft", "--json", "list", "table", "inet", "sentinel").stdout
        return int(listing.partition('"expires": ')[2].partition("}")[0])

    sentinel = Sentinel(server, *BLOCK_ANYONE)
    scan(attacker, server.ip6)
    wait_until(sentinel.blocked, "the block")
    assert not clients.fetch(attacker, server.ip6, limit=0.3)
    server.run("nft", "flush ruleset")
    wait_until(sentinel.blocked, "the repair")
    sentinel.stop()
    before, told = seconds_left(), sentinel.eve.read_text()

    server.run("nft", "flush ruleset")
    sentinel = Sentinel(server, *BLOCK_ANYONE)
    wait_until(sentinel.blocked, "the blocks of the run before")
    assert seconds_left() <= before + 1 < 600
    attacker.run("nmap", "-6", "-n", "-Pn", "-p1-50", "--max-retries=0", "--max-rtt-timeout=50ms", server.ip6)
    sentinel.nodes("allow", attacker.ip6)
    wait_until(lambda: not sentinel.blocked(), "the release")
    assert clients.fetch(attacker, server.ip6, limit=30)
    sentinel.wait_for("is Trusted")
    assert '"event_type":"alert"' not in sentinel.eve.read_text().removeprefix(told)

    sentinel.nodes("block", attacker.ip, "--for", "5s")
    wait_until(lambda: sentinel.blocked() == {attacker.ip}, "the block")
    sentinel.process.kill()
    wait_until(lambda: not sentinel.blocked(), "the kernel's expiry")
    assert clients.fetch(attacker, server.ip, limit=30)


def test_two_runs_with_different_stores_keep_each_others_blocks(lab, server, attacker):
    first, second = (Sentinel(server, "eth0", "--block", name=name) for name in ("first", "second"))
    one, two = lab.assign(attacker, 2)
    first.nodes("block", one)
    wait_until(lambda: first.blocked() == {one}, "the first block")
    first.stop()
    second.nodes("block", two)
    wait_until(lambda: second.blocked() == {one, two}, "both blocks")
    second.nodes("release", "0.0.0.0/0")
    wait_until(lambda: second.blocked() == {one}, "the release")


def test_one_packet_then_silence_still_gives_its_row(lab):
    host = lab.host("alone")
    Sentinel(host, "lo", "--records", "rows", settings="watch.records_every = 0.1", prefix=only("+net_raw"))
    with host.inside(), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 7000))
        link.sendto(b"once", ("127.0.0.1", 7000))
    wait_until(lambda: record_files(host.folder / "rows"), "the row")
    rows = pd.read_parquet(record_files(host.folder / "rows")[0])
    assert rows[["event", "dst_port", "src_bytes"]].to_numpy().tolist() == [["start", 7000, 4]]


def test_same_packets_give_the_same_features_live_and_from_a_file(lab, server, attacker, cli, tmp_path):
    sentinel = Sentinel(server, "eth0", "--records", "rows", "--filter", "tcp")
    with server.recording(tmp_path / "seen.pcap"):
        for path in "small", "3.bin", "absent":
            clients.fetch(attacker, server.ip, path=path, limit=30)
        attacker.run("nmap", "-n", "-Pn", "-p70-90", server.ip)
    sentinel.stop()
    cli("extract", "seen.pcap", "-o", "seen.parquet")
    filed = pd.read_parquet("seen.parquet").query("protocol_type == 'tcp'")
    live = pd.concat(map(pd.read_parquet, record_files(server.folder / "rows"))).query("event == 'end'")
    live, filed = (rows.sort_values("ts", ignore_index=True)[list(filed)] for rows in (live, filed))
    assert len(live) >= 24
    # Each of two sockets may take a packet's time for itself.
    pd.testing.assert_frame_equal(live, filed, check_dtype=False, check_categorical=False, rtol=0, atol=0.02)


def test_memory_levels_off_over_millions_of_tuples_and_a_late_scan_still_alerts(lab, server, attacker):
    sources = lab.assign(lab.host("crowd"), 250)
    sentinel = Sentinel(server, "eth0", settings="capture.max_connections = 50_000")

    def send(round_number):
        """250,000 datagrams, each from a source and port of its own."""
        # Straight onto the server's wire, for a MAC address that nobody has: the kernel then does least.
        with lab.switch.inside(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
            wire.bind((server.port, 0))
            for source in sources:
                ends = socket.inet_aton(source) + socket.inet_aton(server.ip)
                header = bytes.fromhex("020000000001 020000000002 0800 4500001c 00000000 40110000") + ends
                for port in range(2000 + 1000 * round_number, 3000 + 1000 * round_number):
                    wire.send(header + port.to_bytes(2) + b"\0\x09\0\x08\0\0")
        return sentinel.resident()

    sizes = [send(round_number) for round_number in range(8)]
    scan(attacker, server.ip)
    sentinel.wait_for(f"from {attacker.ip}", 120)
    totals = sentinel.stop()
    assert totals["packets"] + totals["dropped"] >= 2_000_000
    assert min(sizes[-2:]) < max(sizes[:5]) + 60
    assert "ended early" in sentinel.log


@pytest.mark.parametrize(
    ("capabilities", "missing"), [([], "needs CAP_NET_RAW"), (["+net_raw"], "needs CAP_NET_ADMIN")]
)
def test_missing_capability_comes_with_the_way_to_get_it(lab, capabilities, missing):
    command = *only(*capabilities), sys.executable, "-m", "sentinel", "watch", "eth0", "--block"
    done = lab.host("alone").run(*command, check=False, limit=240)
    assert done.returncode == 1
    assert missing in done.stderr
    assert "AmbientCapabilities" in done.stderr


def test_changed_model_is_taken_up_without_a_lost_packet_and_a_bad_one_is_not(lab, quick_model):
    host = lab.host("alone")
    model = Path(shutil.copy(MODEL, host.folder / "office.model"))
    sentinel = Sentinel(
        host, "lo", "--model", model, "--filter", "udp", "--records", "rows", "--metrics", 9464
    )
    with host.inside():
        link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    sent = []

    def send_until(text):
        wait_until(lambda: sent.append(link.sendto(b"x", ("127.0.0.1", 7000))) or text in sentinel.log, text)

    with link:
        model.write_bytes(MODEL.read_bytes()[:1000])
        send_until("The model in use stays")
        quick_model("benign", "trusted").save(model)
        send_until("Now using the model")

    def metrics():
        return host.run("curl", "--fail", "http://127.0.0.1:9464/metrics").stdout

    wait_until(lambda: f"sentinel_packets_total {len(sent)}.0" in metrics(), "the count")
    assert "sentinel_model_changes_total 1.0" in metrics()
    assert not host.run("ss", "--no-header", "--listening", "--tcp", "not src 127.0.0.1").stdout
    assert sentinel.stop() == {"packets": len(sent), "connections": 1, "dropped": 0}
    last = pd.read_parquet(record_files(host.folder / "rows")[-1])
    assert last["predicted"].iloc[-1] in ("benign", "trusted")


def test_retrained_model_comes_from_another_process_and_the_users_file_is_untouched(lab, rows, quick_model):
    host = lab.host("alone")
    records = Records(host.folder / "rows", Host(), Counter())
    with records.written():
        records.add(rows)
    (host.folder / "labels.csv").write_text("src_ip,label\n10.0.1.0/27,normal\n10.0.2.1,scan\n")
    quick_model(scanner="normal", clients="scan").save(host.folder / "office.model")
    before = (host.folder / "office.model").read_bytes()
    options = "--model", "office.model", "--records", "rows", "--labels", "labels.csv", "--retrain", "1s"
    sentinel = Sentinel(host, "eth0", *options)
    sentinel.wait_for("Now using the model rows/.retraining", 240)
    sentinel.wait_for("no worse")
    sentinel.stop()
    assert (host.folder / "office.model").read_bytes() == before


def test_a_guesser_who_gets_in_is_blocked_although_logged_in(server, attacker):
    servers.ssh(server)
    sentinel = Sentinel(server, "eth0", "--block")
    for number in range(6):
        assert not attempt(attacker, "libssh", server.ip, 22, [f"wrong{number}"])
    with ThreadPoolExecutor() as pool:
        pool.submit(attempt, attacker, "libssh", server.ip, 22, [servers.PASSWORD], pause=8)
        wait_until(lambda: "break-in" in sentinel.nodes("list") and sentinel.blocked(), "the block", 30)
        (alert,) = [
            event["sentinel"] for event in sentinel.events() if event["sentinel"]["class"] == "break-in"
        ]
        assert (sentinel.blocked(), alert["verdict"]) == ({attacker.ip}, "malicious")
        sentinel.nodes("release", attacker.ip)


def test_heartbeats_and_refused_keys_from_one_address_never_even_wait(lab, server, attacker):
    servers.ssh(server)
    sentinel = Sentinel(server, "eth0", "--block", settings="policy.period = 2")
    keys = [servers.user_key(server, f"other-{number}") for number in range(8)]
    with server.inside():
        listener = socket.create_server((server.ip, 8443), backlog=100)
    with listener, ExitStack() as stack, attacker.inside():
        links = [stack.enter_context(socket.create_connection((server.ip, 8443))) for _ in range(80)]
        for number, link in enumerate(links):
            link.send(b"\x16\x03\x01 hello" if number % 2 else b"\x10 connect")
            stack.enter_context(listener.accept()[0]).send(b"welcome")
        for _ in range(14):
            assert not attempt(attacker, "openssh", server.ip, 22, keys, method="publickey")
            for link in links:
                link.send(b"beat")
            time.sleep(1.2)
    sentinel.stop()
    assert {event["sentinel"]["action"] for event in sentinel.events()} == {
        "alert only: an honest client can look the same"
    }
    assert {event["sentinel"]["status"] for event in sentinel.events("decision")} == {"Suspicious"}
