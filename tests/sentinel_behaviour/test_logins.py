import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sentinel.testing import Capture

A, B = "192.0.2.1", "198.51.100.1"
LOGINS = ["login_failures", "login_failed_sessions"]

# The server speaks first, then they take turns.
DIALOGUES = {
    "ftp": ("220 x|USER a|331 x|PASS b|530 no|pass c|530-no\r\n530 no", 2),
    "ftp, right in the end": ("220 x|USER a|331 x|PASS b|530 no|USER a|331 x|PASS c|230 ok", 0),
    "ftp commands before a login": ("220 x|AUTH TLS|530 log in first|FEAT|530 log in first", 0),
    "smtp": ("220 x|EHLO a|250 x|AUTH LOGIN|334 x|YQ==|334 x|Yg==|535 no", 1),
    "anonymous ftp": ("220 x|USER anonymous|331 x|PASS a@b|530 no", 0),
    "a full ftp server": ("220 x|USER a|331 x|PASS b|530 Sorry, the maximum number of clients are here", 0),
    "a mailbox in use": ("+OK x|USER a|+OK|PASS b|-ERR [IN-USE] locked", 0),
    "smtp by two mechanisms": ("220 x|AUTH CRAM-MD5|334 x|YQ==|535 no|AUTH PLAIN YQ==|535 no", 1),
    "smtp twice": ("220 x|AUTH PLAIN YQ==|535 no|AUTH PLAIN Yg==|535 no", 2),
    "a locked maildrop": ("+OK x|USER a|+OK|PASS b|-ERR maildrop already locked", 0),
    "a refusal for some other cause": ("220 x|USER a|331 x|PASS b|530 Der Server ist ausgelastet", 0),
    "smtp by three mechanisms": ("220 x|AUTH XOAUTH2 a|535 no|AUTH DIGEST-MD5|535 no|AUTH PLAIN a|535 no", 1),
    "smtp, then a mechanism that is none": ("220 x|AUTH PLAIN YQ==|535 no|AUTH BOGUS|504 what", 1),
    "pop3 by sasl": (
        "+OK x|CAPA|+OK\r\nSASL PLAIN\r\n.|AUTH PLAIN|+ |YQ==|-ERR [AUTH] Authentication failed.",
        1,
    ),
    "pop3 by apop": ("+OK x|APOP a 1f|-ERR no", 1),
    "pop3 in one go": ("+OK x|USER a\r\nPASS b\r\nUSER a\r\nPASS c|+OK\r\n-ERR no\r\n+OK\r\n-ERR no", 2),
    "smtp without a login": ("220 x|EHLO a|535 no|MAIL FROM:<>|530 no", 0),
    "pop3": ("+OK x|USER a|+OK|PASS b|-ERR no", 1),
    "pop3 error after a login": ("+OK x|USER a|+OK|PASS b|+OK|RETR 9|-ERR no", 0),
    "telnet": ("\xff\xfd\x18login:|a|Password:|b|\r\nLogin incorrect", 1),
    "telnet after a slip": (
        "\xff\xfd\x18login:|a|Password:|b|Login incorrect|a|Password:|c|Last login: x",
        0,
    ),
    "telnet that echoes a greeting": (
        "\xff\xfd\x18login:|a|Password:|b|Login incorrect|last login|last login",
        1,
    ),
    "a web page that quotes one": ("HTTP/1.1 200|PASS b|530 no", 0),
}


def converse(capture, text, at=0):
    tcp = capture.tcp(A, B, 4567, at=at).handshake()
    for number, line in enumerate(text.split("|")):
        tcp.send(f"{line}\r\n".encode("latin-1"), by="client" if number % 2 else "server")
    return tcp


@pytest.mark.parametrize("name", DIALOGUES)
def test_refused_logins_are_read_on_any_port(rows_of, name):
    text, refusals = DIALOGUES[name]
    capture = Capture()
    converse(capture, text).close()
    assert rows_of(capture)["login_failures"].tolist() == [refusals]


def test_failures_add_up_by_sender_beside_its_successes(rows_of):
    capture = Capture()
    for at, name in enumerate(["ftp", "ftp, right in the end", "pop3", "smtp"]):
        converse(capture, DIALOGUES[name][0], at=20 * at).close()
    assert rows_of(capture)[[*LOGINS, "login_failed_share"]].iloc[-1].tolist() == [4, 3, 0.75]


def test_a_guesser_that_never_hangs_up_shows_while_connected(rows_of):
    capture = Capture()
    converse(capture, "220 x" + "|PASS b|530 no" * 30).wait(60).close()
    assert rows_of(capture, event="start")[LOGINS].to_numpy().tolist() == [[30, 1]]


def test_a_session_whose_success_the_capture_may_have_lost_is_no_failure(rows_of):
    capture = Capture()
    converse(capture, "220 x|PASS b|530 no|PASS c").segment("PA", b"221 bye\r\n", by="server", seq=8).close()
    assert rows_of(capture)["login_failures"].tolist() == [0]


def test_a_dialogue_without_a_real_handshake_counts_against_nobody(rows_of):
    capture = Capture()
    tcp = capture.tcp(A, B, 21).reply(b"220 x\r\n")
    tcp.send(b"PASS b\r\n").reply(b"530 no\r\n").close()
    assert rows_of(capture)["login_failures"].tolist() == [0]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([b"SSH-", b"220", b"+OK", b"\xff\xfd"]),
    st.lists(
        st.binary(min_size=1, max_size=9) | st.sampled_from([b"\0\0\0\x0c\x0a\x15", b"PASS ", b"\n530"])
    ),
)
def test_no_payload_gives_more_failures_than_the_server_sent_segments(rows_of, opening, segments):
    capture = Capture()
    tcp = capture.tcp(A, B, 22).handshake().reply(opening)
    for number, data in enumerate(segments):
        tcp.send(data, by="server" if number % 2 else "client")
    assert 0 <= rows_of(capture)["login_failures"].item() <= len(segments) // 2


@pytest.mark.parametrize("prompt", [b"ann@host:~$ ", b"router>"])
def test_a_shell_prompt_after_a_slip_is_a_telnet_login(rows_of, prompt):
    capture = Capture()
    converse(capture, "\xff\xfd\x18login:|a|Password:|b|Login incorrect|a|Password:|c").reply(prompt).close()
    assert rows_of(capture).login_failures.max() == 0


def test_a_session_whose_last_answer_the_capture_lacks_is_no_failure(rows_of):
    capture = Capture()
    converse(capture, "220 x|PASS b|530 no|PASS c").segment("FA", ack=8)
    assert rows_of(capture)["login_failures"].tolist() == [0]


def test_refusals_before_a_valid_login_add_up(rows_of):
    capture = Capture()
    for at, slips in enumerate([2, 0, 3, 1]):
        converse(capture, "220 x" + "|PASS b|530 no" * slips + "|PASS c|230 ok", at=20 * at).close()
    assert rows_of(capture)[["login_retries", "login_retried_share"]].iloc[-1].tolist() == [6, 0.75]


def test_a_fallback_that_logs_in_is_no_retry(rows_of):
    capture = Capture()
    converse(capture, "220 x|AUTH XOAUTH2 a|535 no|AUTH PLAIN a|235 ok").close()
    assert rows_of(capture)["login_retries"].tolist() == [0]


def test_many_refusals_among_more_logins_are_inconclusive(rows_of):
    capture = Capture()
    for at in range(160):
        converse(capture, "220 x|PASS a|230 ok" if at % 4 else "220 x" + "|PASS b|530 no" * 3, at).close()
    assert rows_of(capture)["login_unclear"].max() == 40
