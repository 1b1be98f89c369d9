import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from lab.hosts import wait_until
from sentinel import Decision, SentinelError, Status, Verdict
from sentinel.testing import incident
from sentinel_actions import notify
from sentinel_actions.notify import Notify


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.refusals -= 1
        if self.server.refusals < 0:
            self.server.messages.append(message)
        self.send_response(200 if self.server.refusals < 0 else 503)
        self.end_headers()


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setattr(notify, "PAUSES", (0, 0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.messages, server.refusals = [], 0
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def opened(hook, **settings):
    action = Notify((f"json://127.0.0.1:{hook.server_port}/",), **settings)
    action.open()
    return action


@pytest.mark.parametrize(("threshold", "sent"), [("malicious", 1), ("suspicious", 2)])
def test_only_verdicts_from_the_threshold_up_are_sent_and_a_block_once(hook, threshold, sent):
    action = opened(hook, threshold=threshold)
    action.on_incident(incident(verdict=Verdict.SUSPICIOUS))
    action.on_incident(incident(stage="escalated", action="blocked for 10 min"))
    action.on_decision(Decision("203.0.113.9", Status.BLOCKED, 0, "scan", 600, incident().id))
    action.on_incident(incident(stage="ended"))
    assert len(hook.messages) == sent
    assert hook.messages[-1]["title"] == "sentinel: malicious scan from 203.0.113.9 to 192.0.2.1"


def test_what_the_rate_limit_holds_back_is_summed_up(hook):
    action = opened(hook, per_minute=2)
    for _ in range(9):
        action.on_incident(incident())
    action.close()
    assert [message["message"] for message in hook.messages[2:]] == ["7 x malicious scan"]


@pytest.mark.parametrize("refusals", [0, 4])
def test_summary_comes_by_itself_when_the_minute_is_over_and_after_an_outage(hook, monkeypatch, refusals):
    monkeypatch.setattr(notify, "WINDOW", 0.1)
    monkeypatch.setattr(notify, "time", SimpleNamespace(monotonic=lambda: 0, sleep=time.sleep))
    action = opened(hook, per_minute=1)
    action.on_incident(incident())
    hook.refusals = refusals
    action.on_incident(incident())
    wait_until(lambda: len(hook.messages) == 2, "the summary", 10)
    assert "1 more" in hook.messages[1]["title"]


def test_summary_that_is_refused_at_the_stop_is_reported(hook):
    action = opened(hook, per_minute=1)
    action.on_incident(incident())
    action.on_incident(incident())
    hook.refusals = 3
    with pytest.raises(SentinelError, match="URL number 1"):
        action.close()


def test_refused_message_is_tried_again_and_then_reported(hook):
    action, hook.refusals = opened(hook), 5
    with pytest.raises(SentinelError, match="3 times"):
        action.on_incident(incident())
    action.on_incident(incident())
    assert len(hook.messages) == 1


def test_text_from_packets_is_no_mention_link_or_header(hook):
    opened(hook).on_incident(
        incident(label="a\r\nBcc: b", reasons=("@everyone <!here> [x](https://x.test)",))
    )
    text = hook.messages[0]["title"] + hook.messages[0]["message"]
    assert not [part for part in ("\nBcc", "@everyone", "<!here", "](", "https://") if part in text]


@pytest.mark.parametrize("url", ["nosuch://hunter2@127.0.0.1", "json:/hunter2", "hunter2"])
def test_bad_url_is_refused_without_showing_its_secret(url, caplog):
    with pytest.raises(SentinelError, match="URL number 1") as error:
        Notify((url,)).open()
    assert "hunter2" not in str(error.value) + caplog.text


@pytest.mark.parametrize(
    "url",
    [
        "mailto://ann:hunter2@example.com",
        "mailtos://ann:hunter2@example.com?mode=insecure",
        "mailto://ann:hunter2@localhost?smtp=mail.example.com&from=ann@example.com",
        "json://ann:hunter2@example.com",
        "jsons://example.com, ntfy://ann:hunter2@example.com/alerts",
    ],
)
def test_url_that_would_send_a_password_in_clear_is_refused_unless_that_is_asked_for(url):
    with pytest.raises(SentinelError, match="URL number 1 would send its password") as error:
        Notify((url,)).open()
    assert "hunter2" not in str(error.value)
    Notify((url,), clear_passwords=True).open()


def test_urls_that_expose_no_password_are_accepted_and_so_is_the_manuals():
    manual = (Path(__file__).parents[2] / "docs/watching.md").read_text()
    urls = (
        re.search(r'^urls = \["(.+?)"', manual, re.M)[1],
        "mailto://ann:hunter2@gmail.com",  # Apprise knows that this one takes TLS
        "mailto://ann:hunter2@example.com?mode=starttls",
        "mailto://example.com?from=ann@example.com",
        "json://ann:hunter2@127.0.0.1",
        f"twilio://AC{'a' * 32}:{'b' * 32}@15555550100/15555550101",
    )
    action = Notify(urls)
    action.open()
    assert len(action._services) == len(urls)


def test_class_that_is_named_for_its_verdict_is_said_once(hook):
    opened(hook).on_incident(incident(label="Malicious"))
    assert hook.messages[0]["title"].startswith("sentinel: malicious from")


def test_forged_scans_cannot_hold_back_a_verified_alert(hook):
    action = opened(hook, per_minute=1)
    for verified in False, False, True:
        action.on_incident(incident(verified=verified, label="break-in" if verified else "scan"))
    assert "break-in" in hook.messages[1]["title"]
    action.close()
