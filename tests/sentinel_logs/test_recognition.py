import random
import subprocess
import sys
from pathlib import Path

import pytest

from sentinel import InputFile
from sentinel_logs import sentinel_sources
from tests.sentinel_logs.logs import conn, flow, ndjson, tsv

OTHERS = {
    "kdd.csv": "0,tcp,http,SF,181,5450,0,0,0,0,0,1,normal.\n",
    "unsw.csv": "id,dur,proto,service,state,spkts,dpkts,sbytes,dbytes,attack_cat,label\n",
    "cic.csv": "Flow ID, Source IP, Source Port, Destination IP, Timestamp, Label\n",
    "ton.csv": "ts,src_ip,src_port,dst_ip,dst_port,proto,conn_state,label\n",
    "conn.csv": "ts,src_ip,dst_ip,protocol,orig_bytes,resp_bytes,label\n",
    "conn.jsonl": '{"ts":1,"src_ip":"10.0.0.1","dst_ip":"10.0.0.2","orig_bytes":1}\n',
    "labels.csv": "# labels\nlabel,src_ip,dst_ip,start,end\n",
    "argus.binetflow": "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State\n",
    "nfdump.csv": "ts,te,td,sa,da,sp,dp,pr,flg\n",
    "iis.log": "#Fields: date time c-ip\n#fields: date time\n",
    "app.json": '{"timestamp":"2024-01-01","event_type":"login"}\n',
    "empty.csv": "",
}


def claimants(name, head):
    file = InputFile(Path(name), head, open=None)
    return [source.name for source in sentinel_sources() if source().recognises(file)]


@pytest.mark.parametrize("name", OTHERS)
def test_other_tables_are_not_claimed(name):
    assert claimants(name, OTHERS[name].encode()) == []


def test_each_log_is_claimed_by_its_own_source_alone():
    assert claimants("-", tsv("conn", [conn(0)]).encode()) == ["zeek"]
    assert claimants("-", ndjson([flow(0)]).encode()) == ["suricata"]


def test_binary_heads_are_not_claimed():
    chance = random.Random(0)
    starts = [b"", b"\xff\xfe", b"{", b"[" * 5000, b"#fields", b'#fields"', b"#fields\t", b'orig_h,"']
    for _ in range(300):
        assert claimants("x", chance.choice(starts) + chance.randbytes(chance.randrange(3000))) == []


def test_a_capture_of_a_log_being_sent_is_not_claimed():
    for log in tsv("conn", [conn(0)]), ndjson([conn(0)]), ndjson([flow(0)]):
        assert claimants("x.pcap", b"\xd4\xc3\xb2\xa1\2\0\4\0\0\0\0\0\n" + log.encode()) == []


def test_loading_the_plugin_imports_no_heavy_library():
    code = "import sys, sentinel_logs; sys.exit(bool({'pyarrow', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
