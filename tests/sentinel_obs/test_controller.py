import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from sentinel import Block, SentinelError, Status
from sentinel_obs.controller import Controller

HOLD = Block("obs:5", Status.WAITING, "greedy", 1_700_000_010.0)
BLOCK = Block("obs:9", Status.BLOCKED, 'a "flood"\n', None)
STATE = [
    {"action": "block", "node": "9", "until": None, "reason": BLOCK.reason},
    {"action": "sync", "barred": ["9"]},
]


@pytest.fixture
def controller(tmp_path):
    with closing(Controller(tmp_path / "decisions")) as controller:
        yield controller


def messages(data):
    return [{k: v for k, v in json.loads(line).items() if k != "time"} for line in data.splitlines()]


def test_each_change_is_written_once(controller):
    controller.open()
    for blocks in [BLOCK], [BLOCK], [BLOCK, HOLD], [BLOCK, HOLD], [BLOCK]:
        controller.reconcile(blocks)
    assert messages(controller.path.read_text()) == [
        *STATE,
        {"action": "hold", "node": "5", "until": "2023-11-14T22:13:30.000+00:00", "reason": "greedy"},
        {"action": "admit", "node": "5"},
    ]


@pytest.mark.parametrize("rotate", [os.unlink, lambda path: os.truncate(path, 0)])
def test_a_rotated_file_starts_with_the_whole_state(controller, rotate):
    controller.reconcile([BLOCK])
    rotate(controller.path)
    controller.reconcile([BLOCK])
    assert messages(controller.path.read_text()) == STATE


def test_each_reader_of_a_pipe_is_told_the_whole_state(controller):
    os.mkfifo(controller.path)
    controller.open()
    for _ in range(2):
        with pytest.raises(SentinelError, match="nothing is reading"):
            controller.reconcile([BLOCK])
        reader = os.open(controller.path, os.O_RDONLY | os.O_NONBLOCK)
        controller.reconcile([BLOCK])
        assert messages(os.read(reader, 10_000)) == STATE
        os.close(reader)


def test_blocking_does_not_start_with_nowhere_to_write(tmp_path):
    with pytest.raises(SentinelError, match=r"controller\.path"):
        Controller().open()
    with pytest.raises(SentinelError, match="No such file"):
        Controller(tmp_path / "missing/decisions").open()


def test_the_example_controller_ends_with_the_blocks_in_force_after_a_restart(controller):
    controller.reconcile([HOLD])
    with closing(Controller(controller.path)) as restarted:
        restarted.reconcile([BLOCK])
    example = Path(__file__).parents[2] / "examples/obs/controller.py"
    shown = subprocess.check_output([sys.executable, example], input=controller.path.read_text(), text=True)
    assert shown.splitlines()[-1] == 'May not send: ["9"]'
