"""A closed test network of real hosts, shared by the tests, the benchmarks and the starter model's recorder.

    with Lab() as lab:
        server, client = lab.host("server"), lab.host("client")
        servers.web(server)
        client.run("curl", server.ip)

It needs Linux and root. Nothing in it has a route out.
"""

from lab import clients, servers
from lab.hosts import Host
from lab.network import Lab, unavailable

__all__ = ["Host", "Lab", "clients", "servers", "unavailable"]
