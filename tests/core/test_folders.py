import logging
import os
from pathlib import Path

import sentinel
from sentinel.capture.magic import files_in
from sentinel.testing import Capture


def made(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("x")


def test_an_attack_in_a_linked_subfolder_is_found():
    Path("caps").mkdir()
    Path("disk").mkdir()
    quiet, scan = Capture(), Capture()
    quiet.tcp("192.0.2.5", "192.0.2.1", 443).handshake().close()
    for port in range(1, 200):
        scan.tcp("203.0.113.7", "192.0.2.1", port, at=port / 100).refused()
    quiet.write("caps/quiet.pcap")
    scan.write("disk/scan.pcap")
    Path("caps/more").symlink_to("../disk")
    assert [incident.label for incident in sentinel.analyze("caps").incidents] == ["scan"]


def test_each_file_is_listed_once_under_its_own_name_and_the_rest_is_named(caplog):
    made("top/z/one", "top/.hidden/two", "elsewhere/three", "sibling")
    links = {"a": "z", "b": "z/one", "z/loop": "..", "up": "..", "far": "../elsewhere"}
    for name, target in (links | {"gone": "unmounted", "self": "self"}).items():
        Path("top", name).symlink_to(target)
    os.link("top/z/one", "top/z/twin")
    os.mkfifo("top/pipe")
    with caplog.at_level(logging.INFO):
        assert files_in(Path("top")) == [Path("top/far/three"), Path("top/z/one")]
    warned = [record.args[0].name for record in caplog.records if record.levelno == logging.WARNING]
    assert sorted(warned) == ["gone", "pipe", "self", "up"]
    assert "top/.hidden: hidden" in caplog.text and "1 more: read under another name" in caplog.text


def test_a_subfolder_that_cannot_be_read_is_named(caplog):
    made("top/open/one", "top/shut/two")
    Path().chmod(0o755)
    Path("top/shut").chmod(0)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root can read anything
    try:
        assert files_in(Path("top")) == [Path("top/open/one")]
    finally:
        os.seteuid(user)
        Path("top/shut").chmod(0o700)
    assert caplog.messages == ["Left out top/shut: Permission denied."]
