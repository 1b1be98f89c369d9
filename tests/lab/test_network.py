import socket
import subprocess
import sys
from pathlib import Path

import pytest
from scapy.layers.inet import TCP
from scapy.utils import rdpcap

from lab import Lab, clients, servers
from lab.hosts import wait_until

ROOT = Path(__file__).parents[2]


def namespaces():
    return subprocess.run(["ip", "netns", "list"], capture_output=True, text=True).stdout


def test_hosts_reach_each_other_over_both_ip_versions_and_have_no_route_out(lab):
    server, client = lab.host("server"), lab.host("client")
    servers.web(server)
    assert clients.fetch(client, server.ip, limit=10)
    assert clients.fetch(client, server.ip6, limit=10)
    assert "default" not in client.run("ip", "route", "show", "table", "all").stdout
    server.drop("tcp dport 80")
    assert not clients.fetch(client, server.ip, limit=0.3)


def test_the_made_up_account_works_and_stays_out_of_the_machine(lab):
    server, client = lab.host("server"), lab.host("client")
    servers.ssh(server)
    servers.ftp(server)
    assert clients.log_in(client, server.ip, mistakes=2)
    assert not clients.log_in(client, server.ip6, mistakes=3)
    report = clients.url(server.ip, 21, "report", "ftp")
    assert len(client.run("curl", "--user", f"{servers.USER}:{servers.PASSWORD}", report).stdout) == 30_000
    assert f"{servers.USER}:x:60123" not in Path("/etc/passwd").read_text()


@pytest.mark.parametrize("version", [4, 6])
def test_a_flood_forges_the_addresses_that_were_assigned(lab, version):
    server, attacker, crowd = lab.host("server"), lab.host("attacker"), lab.host("crowd")
    sources = lab.assign(crowd, 5, version=version)
    with server.recording(Path("flood.pcap")):
        clients.flood(attacker, server.ip if version == 4 else server.ip6, 80, sources, count=50, rate=500)
    probes = [packet.payload.src for packet in rdpcap("flood.pcap") if TCP in packet and packet.dport == 80]
    assert (len(probes), set(probes)) == (50, set(sources))


def test_an_address_that_no_host_has_is_refused(lab):
    with pytest.raises(ValueError, match=r"127\.0\.0\.9 is not assigned"):
        lab.require_assigned([lab.host("server").ip, "127.0.0.9"])


def test_a_socket_opened_inside_a_host_belongs_to_it(lab):
    server = lab.host("server")
    with server.inside():
        listener = socket.create_server((server.ip, 7000))
    with listener:
        assert f"{server.ip}:7000" in server.run("ss", "-ltn").stdout


def test_a_program_is_killed_at_its_limit(lab):
    assert lab.host("idle").run("sleep", 60, limit=0.1, check=False).returncode == -9


def test_leaving_the_lab_ends_its_processes_and_removes_its_namespaces(lab):
    with Lab() as other:
        host = other.host("idle")
        sleeper = host.start("sh", "-c", "echo; exec sleep 60", stdout=subprocess.PIPE)
        sleeper.stdout.readline()
    assert sleeper.wait(10) == -9
    assert host.namespace not in namespaces()
    assert lab.switch.namespace in namespaces()


def test_a_lab_whose_owner_is_killed_is_still_removed(lab):
    script = "import os, lab; print(lab.Lab().__enter__().host('a').namespace, flush=True); os._exit(1)"
    name = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True
    ).stdout.strip()
    assert name.startswith("lab-")
    wait_until(lambda: name not in namespaces(), "the clean-up")
