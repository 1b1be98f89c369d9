import os
import select
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from sentinel import Host
from sentinel.testing import Capture
from sentinel.training import choice_pool
from sentinel.training.choice_questions import Questions
from sentinel.training.dataset import gather
from sentinel.training.training import train
from sentinel_learners.auto import Auto

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")


@pytest.fixture
def flows(tmp_path):
    """Writes flows.csv, and returns the true labels."""
    rng, attack = np.random.default_rng(0), np.arange(300) % 10 == 0
    columns = {
        "src_ip": np.where(attack, "203.0.113.9", "10.0.0.5"),
        "dst_ip": "10.0.0.1",
        "bytes": np.where(attack, rng.integers(0, 9, 300), rng.integers(500, 9000, 300)),
        "rate": np.where(attack, 900, 3) + rng.random(300).round(3),
        "agent": np.where(attack, "\x1b[2J[red]=evil", "curl"),
    }
    pd.DataFrame(columns).to_csv("flows.csv", index=False)
    return np.where(attack, "attack", "normal")


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.screen, self.seen = descriptor, process, "", 0

    def expect(self, text):
        while (found := self.screen.find(text, self.seen)) < 0:
            assert select.select([self.descriptor], [], [], 120)[0], self.screen
            self.screen += os.read(self.descriptor, 65536).decode(errors="replace")
        self.seen = found + len(text)

    def press(self, key, after="quit"):
        self.expect(after)
        while termios.tcgetattr(self.descriptor)[3] & termios.ICANON:  # earlier keys are discarded
            time.sleep(0.01)
        os.write(self.descriptor, key.encode())


@contextmanager
def terminal(*words):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "sentinel", "label", *words, "--labels", "labels.csv"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)


def sheet():
    return pd.read_csv("labels.csv", keep_default_na=False)


def test_a_terminal_takes_one_key_for_each_answer_with_skip_undo_and_new_classes(flows):
    with terminal("flows.csv", "--ask", "6") as screen:
        screen.expect("10.0.0.5 to 10.0.0.1")
        screen.press("2")
        screen.press("u")
        screen.expect("1 of 6")
        assert sheet().empty
        for key in "1", "2", "s", "n":
            screen.press(key)
        screen.expect("Class (blank")
        os.write(screen.descriptor, b"backup\n")
        screen.press("3")
        screen.press("1")
        screen.press("u", after="any other key")
        screen.press("2")
        screen.press("\r", after="any other key")
        screen.expect("Saved 5 labels")
        assert screen.process.wait(60) == 0
    assert sheet()["label"].tolist() == ["normal", "attack", "", "backup", "backup", "attack"]
    assert sheet()["row"].is_unique
    assert "\\x1b[2J[red]=evil" in screen.screen
    assert "\x1b[2J" not in screen.screen


@pytest.mark.parametrize("key", ["q", "\x03", None])
def test_answers_outlast_quitting_an_interrupt_and_a_kill(flows, key):
    with terminal("flows.csv", "--classes", "good,bad") as screen:
        screen.press("1")
        screen.expect("2 of 10")
        if key:
            screen.press(key)
            screen.expect("Saved 1 label")
            assert screen.process.wait(60) == 0
    assert sheet()["label"].tolist() == ["good"]


def test_a_sheet_grows_by_new_rows_and_a_few_answers_train_a_right_model(cli, flows):
    cli("label", "flows.csv", "--labels", "labels.csv", "--ask", 3, "--no-input")
    first = sheet()
    assert first["label"].tolist() == [""] * 3
    first.assign(label=flows[first["row"] - 1]).to_csv("labels.csv", index=False, sep=";")
    cli("label", "flows.csv", "--labels", "labels.csv", "--ask", 4, "--no-input")
    both = pd.read_csv("labels.csv", sep=";")
    assert (both["row"].nunique(), both["label"].count(), both["info_guess"].count()) == (7, 3, 4)
    model = train("flows.csv", labels="labels.csv", baseline=False)
    assert (model.predict(pd.read_csv("flows.csv"))["predicted"] == flows).all()


def test_without_a_terminal_it_names_the_way_out(cli, flows):
    assert "--no-input" in cli("label", "flows.csv", "--labels", "labels.csv", code=1).stderr


def test_an_input_is_never_taken_for_the_labels_file(cli, flows):
    assert "already used" in cli("label", "flows.csv", "--labels", "flows.csv", "--no-input", code=1).stderr


def test_copies_of_a_row_are_asked_about_once_and_several_tables_are_named(cli):
    for name, sizes in ("a.csv", [1, 50, 1, 50]), ("b.csv", [50, 900, 900, 1]):
        pd.DataFrame({"bytes": sizes, "rate": 2.5}).to_csv(name, index=False)
    done = cli("label", "a.csv", "b.csv", "--labels", "labels.csv", "--no-input")
    assert sorted(zip(sheet()["file"], sheet()["row"], strict=True)) == [
        ("a.csv", 1),
        ("a.csv", 2),
        ("b.csv", 2),
    ]
    assert "Every other row" in done.stderr


def test_a_large_input_is_sampled_but_keeps_its_answers_and_its_counts(flows, monkeypatch, tmp_path):
    monkeypatch.setattr(choice_pool, "UNLABELLED_ROWS", 100)
    (tmp_path / "labels.csv").write_text("row,label\n1,attack\n2,normal\n")
    questions = Questions(gather("flows.csv", host=Host(), labels="labels.csv"), Auto(trees=4))
    asked = questions.choose(300)
    assert len(asked) == 100
    assert questions.classes == ["attack", "normal"]
    assert 200 < max(question.alike for question in asked) < 300


@pytest.mark.parametrize("records", [False, True])
def test_lines_about_connections_select_them_in_the_capture(cli, records, tmp_path):
    capture = Capture()
    for n in range(12):
        capture.tcp(f"10.0.0.{n + 2}", "10.0.0.1", 443, at=n * 1.37).handshake().send(99).reply(
            n * 500 + 1
        ).close()
    for port in range(1, 61):
        capture.tcp("203.0.113.9", "10.0.0.1", port, at=port / 50).syn().refused()
    source = path = capture.write(tmp_path / "office.pcap")
    if records:
        cli("extract", path, "-o", source := "rows.csv")
    cli("label", source, "--labels", "labels.csv", "--ask", 5, "--no-input")
    lines = sheet()
    scans = lines["info_what"].str.startswith("203.0.113.9 port")
    assert 0 < scans.sum() < 5
    assert "flags it as scan" in lines["info_why"][0]
    lines.assign(label=np.where(scans, "scan", "normal")).to_csv("labels.csv", index=False)
    data = gather(path, host=Host(), labels="labels.csv")
    labelled = data.rows.assign(label=data.labels).dropna(subset="label")
    assert labelled["community_id"].nunique() == 5
    assert ((labelled["src_ip"] == "203.0.113.9") == (labelled["label"] == "scan")).all()


def test_answers_about_one_table_never_pass_to_the_rows_of_another(cli, flows, tmp_path):
    (tmp_path / "other.csv").write_bytes((tmp_path / "flows.csv").read_bytes())
    cli("label", "flows.csv", "--labels", "labels.csv", "--ask", "3", "--no-input")
    sheet().assign(label="normal").to_csv("labels.csv", index=False)
    labelled = [
        pd.notna(gather(name, host=Host(), labels="labels.csv").labels).sum()
        for name in ("flows.csv", "other.csv")
    ]
    assert labelled == [3, 0]
