from pathlib import Path

import pytest

import sentinel
from sentinel.testing import Capture
from sentinel_kdd.columns import CONTENT
from tests.traffic import A, B, saved

NAMES = [column.name for column in CONTENT]


def session(port, *turns, keystrokes=False):
    """The features that are not 0. The server speaks first; b"" is a turn of silence."""
    capture = Capture()
    tcp = capture.tcp(A, B, port).handshake()
    for i, text in enumerate(turns):
        pieces = [text[j : j + 1] for j in range(len(text))] if keystrokes and i % 2 else [text]
        for piece in filter(None, pieces):
            tcp.send(piece, by="client" if i % 2 else "server")
    tcp.close()
    row = sentinel.extract(saved(capture)).iloc[0]
    return {name: row[name] for name in NAMES if row[name]}


@pytest.mark.parametrize("keystrokes", [False, True])
def test_a_telnet_break_in_shows_in_the_features(keystrokes):
    found = session(
        23,
        *(
            b"\xff\xfd\x18\xff\xfa\x18\x01\xff\xf0login: ",
            b"\xff\xfb\x18root\r\n",
            b"\r\nPassword: ",
            b"wrong\r\n",
        ),
        *(b"\r\nLogin incorrect\r\nlogin: ", b"guesx\x7ft\r\0", b"\r\nPassword:", b"right\r\n"),
        *(b"\r\nLast login: today\r\nhost% ", b"cat /etc/passwd\r\n", b"\r\nhost% ", b"nosuch\r\n"),
        *(b"nosuch: Command not found\r\nhost% ", b"su\r\n", b"\r\nPassword: ", b"touch /tmp/x\r\n"),
        *(b"\r\n# ", b"echo + > .rhosts\r\n", b"\r\n# ", b"sh\r\n"),
        keystrokes=keystrokes,
    )
    assert found == {
        **dict.fromkeys(["hot", "num_failed_logins", "logged_in", "num_compromised", "root_shell"], 1),
        **dict.fromkeys(["su_attempted", "num_file_creations", "num_shells", "is_guest_login"], 1),
        **dict.fromkeys(["num_root", "num_access_files"], 2),
    }


def test_a_password_never_moves_a_feature():
    def features(password):
        return session(23, b"login: ", b"ann\r\n", b"Password: ", password + b"\r\n", b"\r\n$ ")

    assert features(b"root") == features(b"/etc/passwd") == features(b"x") == {"logged_in": 1}


def test_ftp_failures_uploads_and_bounces_are_counted():
    found = session(
        21,
        *(b"220 hi\r\n", b"LIST\r\n", b"530 Please login\r\n", b"USER root\r\n", b"331\r\n", b"PASS a\r\n"),
        *(b"530 No\r\n", b"USER Anonymous\r\n", b"331\r\n", b"PASS ../b\r\n", b"230 Yes\r\n"),
        *(b"PORT 192,0,2,1,4,1\r\n", b"200\r\n", b"PORT 10,0,0,9,0,25\r\n", b"200\r\n", b"STOR x\r\n"),
    )
    assert found == dict.fromkeys(
        ["num_failed_logins", "logged_in", "is_guest_login", "num_outbound_cmds", "num_file_creations"], 1
    )


@pytest.mark.parametrize(
    ("port", "turns", "expected"),
    [
        (110, "+OK|USER a|+OK|PASS b|-ERR no", "num_failed_logins"),
        (110, "+OK|USER admin|+OK|PASS b|+OK", "logged_in is_host_login"),
        (143, "* OK|a LOGIN u p|a NO bad|b LOGIN u q|b OK", "num_failed_logins logged_in"),
        (25, "220 x|HELO y|250 ok", "logged_in"),
        (80, "|GET / HTTP/1.1|HTTP/1.1 200 OK", "logged_in"),
        (80, "|GET /../etc/passwd HTTP/1.0|HTTP/1.0 401 No", "hot num_access_files num_failed_logins"),
        (513, "|\0me\0root\0vt100/9600\0|\0Last login: now", "logged_in is_host_login"),
        (443, "220 x|PASS y|530 no", ""),
    ],
)
def test_logins_are_read_in_each_protocol(port, turns, expected):
    lines = [turn and f"{turn}\r\n" for turn in turns.split("|")]
    assert session(port, *(line.encode() for line in lines)) == dict.fromkeys(expected.split(), 1)


def test_credentials_reach_no_record_alert_or_message(cli):
    capture = Capture()
    for i in range(30):
        tcp = capture.tcp(A, B, 21, at=i).handshake().reply(b"220 x\r\n").send(b"USER s3cretname\r\n")
        tcp.reply(b"331\r\n").send(b"PASS hunter2\r\n").reply(b"530 hunter2 is wrong\r\n").close()
    done = cli("analyze", saved(capture), "--records", "rows.csv", "--eve", "eve.json", "--json")
    written = done.stdout + done.stderr + Path("rows.csv").read_text() + Path("eve.json").read_text()
    assert "guess" in written
    assert "hunter2" not in written and "s3cret" not in written


def test_failed_logins_mark_the_darpa_samples_guessing_sessions(public):
    listed = (public / "captures/attacks/darpa1998-sample.list").read_text().splitlines()
    guesses = {int(line.split()[5]) for line in listed if line.endswith("guess")}
    rows = sentinel.extract(public / "captures/attacks/darpa1998-sample.pcap")
    # The attacker's last session guesses right; elsewhere a user mistypes four times and then gets in.
    assert set(
        rows.query("service == 'telnet' and num_failed_logins > 0 and logged_in == 0").src_port
    ) == guesses - {1914}
    found = rows.set_index("src_port").loc[[1914, 1959], ["num_failed_logins", "logged_in"]]
    assert found.to_numpy().tolist() == [[1, 1], [4, 1]]
    assert rows.query("flag == 'SF' and service == 'http'").logged_in.mean() > 0.95


@pytest.mark.parametrize(
    ("name", "failures", "logins"), [("attacks/guess-ftp-slow", 30, 0), ("benign/nfstream-ftp", 0, 1)]
)
def test_real_ftp_sessions_are_read(public, name, failures, logins):
    rows = sentinel.extract(public / f"captures/{name}.pcap")
    assert (rows.num_failed_logins.sum(), rows.logged_in.sum()) == (failures, logins)
