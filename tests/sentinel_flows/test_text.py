import gzip
import subprocess
import sys
import zlib
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sentinel import InputFile, Reading, SentinelError
from sentinel_flows import sentinel_sources, streams
from sentinel_flows.argus import Argus
from tests.sentinel_flows.flows import START, A, B, read, records, saved

HEADER = "StartTime,Dur,Proto,SrcAddr,Sport,DstAddr,Dport,TotPkts,State\n"
LINES = [f"{START + n}.5,0.25,tcp,{A},{40000 + n},{B},80,{n + 1},S_RA\n" for n in range(20)]
LOG = HEADER + "".join(LINES)
OTHERS = [
    LOG,
    "ts,td,sa,da,sp,dp,pr,flg\n" + f"2023-11-14 22:13:20,0.5,{A},{B},1,2,TCP,....S.\n" * 5,
    f"2 012345678901 eni-0a1b2c3d {A} {B} 40000 22 6 20 4249 {START} {START + 9} ACCEPT OK\n" * 5,
]
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LOG.replace("\n", "\r\n"),
        LOG.replace("\n", "\r"),
        LOG.replace(",", ";"),
        LOG.replace(",", "\t"),
        LOG.replace(",", " , "),
        LOG.rstrip(),
        "Flows of Monday\n\n" + LOG + ",,,,,,,,\n\n",
        "".join('"' + line.replace(",", '","') + '"\n' for line in LOG.split()),
        HEADER + "".join(LINES[:5]) + HEADER + "".join(LINES[5:]),
    ],
)
def test_a_log_as_people_save_it_gives_the_same_records(text):
    assert read(Argus(), saved(text)) == read(Argus(), saved(LOG))


def test_the_size_of_a_block_changes_nothing(monkeypatch):
    whole = read(Argus(), saved(LOG.replace("\n", "\r\n")))
    for size in range(70, 140, 3):
        monkeypatch.setattr(streams, "CHUNK_SIZE", size)
        assert read(Argus(), "log") == whole


def test_a_cut_log_keeps_every_whole_record():
    whole, _ = read(Argus(), saved(LOG))
    assert read(Argus(), saved(LOG[:-20])) == (whole[:-1], {"cut short": 1})
    packed = gzip.compress((HEADER + "".join(LINES * 200)).encode(), 0)[:-5000]
    lines = zlib.decompressobj(31).decompress(packed).count(b"\n") - 1
    assert read(Argus(), saved(packed)) == ((whole * 200)[:lines], {"cut short": 1})


def test_damaged_lines_are_counted_and_cost_no_others():
    damaged = [LINES[0].replace(",80,", ",99999,"), LINES[0].replace(A, "1.2.3"), '"junk\n']
    rows, skipped = read(Argus(), saved(HEADER + "".join(damaged + LINES)))
    assert len(rows) == 20
    assert skipped == {
        'with a bad "Dport"': 1,
        'with a bad "SrcAddr"': 1,
        "with the wrong number of fields": 1,
    }


def test_numbers_in_another_spelling_are_refused_by_name():
    with pytest.raises(SentinelError, match="'0,25' in the column \"Dur\""):
        read(Argus(), saved(LOG.replace(",", ";").replace("0.25", "0,25")))


def test_thousands_separators_are_refused_though_few_numbers_are_that_large():
    with pytest.raises(SentinelError, match="TotPkts"):
        read(Argus(), saved(LOG + LINES[0].replace(",1,", ',"1,234",') * 2))


def test_joined_logs_with_other_columns_are_refused():
    with pytest.raises(SentinelError, match="columns differ"):
        read(Argus(), saved(LOG + LOG.replace("Sport,DstAddr,Dport", "Dport,DstAddr,Sport")))


@pytest.mark.parametrize(
    "head",
    [
        "",
        "0,tcp,http,SF,181,5450,0,0,0,0,0,1,normal.\n",
        "duration,protocol_type,service,flag,src_bytes,dst_bytes,label\n",
        "srcip,sport,dstip,dsport,proto,state,dur,sbytes,dbytes,Spkts,Dpkts,Stime,Ltime,Label\n",
        "id,dur,proto,service,state,spkts,dpkts,sbytes,dbytes,attack_cat,label\n",
        "Flow ID, Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Label\n",
        "#separator \\x09\n#fields\tts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tproto\tduration\n",
        "ts,src_ip,src_port,dst_ip,dst_port,protocol,duration,state,packets\n",
        "start,end,src_ip,dst_ip,dst_port,label\n",
        "Sport,TotPkts,TotBytes,SrcPkts,DstPkts,SrcBytes,Target\n",
        '{"note": "it has SrcAddr Sport Dport and srcaddr start end action"}\n',
        bytes(range(256)),
        b"PAR1 and no more",
    ],
)
def test_other_files_are_not_claimed(head):
    file = InputFile.at(saved(head))
    assert not [kind for kind in sentinel_sources() if kind().recognises(file) or kind().carried_in(file)]


@in_one_folder
@given(st.sampled_from(OTHERS), st.lists(st.tuples(st.integers(0, 600), st.binary(max_size=4)), max_size=6))
def test_any_damage_gives_records_or_a_clear_error(text, changes):
    data = bytearray(text.encode())
    for at, new in changes:
        data[at % len(data) : at % len(data) + 2] = new
    file = InputFile.at(saved(data))
    for kind in sentinel_sources():
        if kind().recognises(file):
            with suppress(SentinelError):
                assert len(records(kind().read([file], Reading()))) <= 20


def test_loading_the_plugin_imports_no_heavy_library():
    code = "import sys, sentinel_flows; print({'numpy', 'pyarrow', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
