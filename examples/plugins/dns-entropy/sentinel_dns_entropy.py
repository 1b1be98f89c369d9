"""How random a DNS query's name is. Tunnels and generated domains have high entropy."""

from collections import Counter
from math import log2

from sentinel import Column, Extractor, PayloadRequest, hookimpl

SENTINEL_API = 1


class Dns(Extractor):
    name = "dns"
    columns = (
        Column("dns_entropy", "Shannon entropy of the first name asked for", "bits a character"),
        Column("dns_name", "That name", role="context"),
    )
    payload = (PayloadRequest(size=300, ports=(53,), protocols=("udp",)),)

    def __init__(self):
        self.names = {}

    def extract(self, rows, payload):
        import pandas as pd

        connections, ended = rows["connection"].tolist(), (rows["event"] == "end").tolist()
        names = [
            (self.names.pop if ended[row] else self.names.get)(connections[row], "")
            for row in payload.replay(self.read)
        ]
        return pd.DataFrame({"dns_entropy": map(entropy, names), "dns_name": names})

    def read(self, chunk):
        if chunk.from_originator and chunk.connection not in self.names:
            labels, rest = [], chunk.data[12:]  # after the header, each label follows its length
            while rest and 0 < rest[0] < 64:
                labels.append(rest[1 : 1 + rest[0]])
                rest = rest[1 + rest[0] :]
            self.names[chunk.connection] = b".".join(labels).lower().decode("ascii", "replace")


def entropy(text):
    return round(sum(n / len(text) * log2(len(text) / n) for n in Counter(text).values()), 2) if text else 0.0


@hookimpl
def sentinel_extractors():
    return [Dns]
