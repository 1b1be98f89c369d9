"""A settings file that only lies in the working folder."""

import os
from pathlib import Path

import pytest

from sentinel import Host, Notifier, SentinelError
from tests.commands import run

LOCAL = Path("sentinel.toml")


@pytest.mark.parametrize(
    "text",
    [
        "eve.path = 'victim'",
        "policy.store = 'victim'",
        "syslog.address = 'udp://127.0.0.1:9'",
        "notify.urls = ['json://localhost']",
        "network.suppress = [{source = '0.0.0.0/0'}]",
        "blocking.allow = ['0.0.0.0/0']",
        "plugins.disabled = ['actions']",
        "incidents.suspicious_after = 1000000000",
        "capture.filter = 'port 1'",
        "st.base = 'some.module.Class'",
        "someones_plugin.anything = 1",
        "network = 1",
    ],
)
def test_an_untrusted_file_cannot_write_notify_or_suppress(text):
    LOCAL.write_text(text)
    with pytest.raises(SentinelError, match=f"sentinel.toml is not trusted, and sets {text.split()[0]}"):
        Host()


def test_naming_a_file_is_enough_and_naming_another_leaves_it_out(monkeypatch):
    LOCAL.write_text("incidents.idle = 1")
    assert Host(config=LOCAL).settings.incidents.idle == 1
    assert Host(config=Path(os.devnull)).settings.incidents.idle == 300
    monkeypatch.setenv("SENTINEL_CONFIG", "sentinel.toml")
    assert Host().settings.incidents.idle == 1


def test_trust_ends_with_an_edit_a_move_or_a_revocation(monkeypatch):
    LOCAL.write_text("incidents.idle = 1")
    assert "incidents.idle" in run("trust").stderr
    assert Host().settings.incidents.idle == 1
    LOCAL.write_text("incidents.idle = 2")
    with pytest.raises(SentinelError, match="has changed since"):
        Host()
    run("trust")
    Path("other").mkdir()
    Path("other/sentinel.toml").symlink_to("../sentinel.toml")
    with monkeypatch.context() as patch, pytest.raises(SentinelError, match="is not trusted"):
        patch.chdir("other")
        Host()
    run("trust", "--revoke")
    with pytest.raises(SentinelError, match="is not trusted"):
        Host()


@pytest.mark.parametrize("text", ["", "[eve]", "network.home = ['10.0.0.0/8']"])
def test_a_harmless_file_applies_but_does_not_turn_off_the_users_own(text):
    usual = Path(os.environ["XDG_CONFIG_HOME"], "sentinel/sentinel.toml")
    usual.parent.mkdir(parents=True)
    usual.write_text("eve.path = 'mine.json'\nnetwork.shared = ['192.0.2.0/24']")
    LOCAL.write_text(text)
    said, host = run("plugins").stderr, Host()
    assert said.splitlines() == [f"Using the settings in {path}." for path in (usual, LOCAL.absolute())]
    assert host.create(Notifier, "eve").enabled and host.settings.network.shared
    assert bool(host.settings.network.home) == ("home" in text)


def test_a_disabled_plugin_has_no_commands_and_is_never_imported(cli, tmp_path):
    Path("site/extra-1.dist-info").mkdir(parents=True)
    Path("site/extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    Path("site/extra-1.dist-info/entry_points.txt").write_text("[sentinel]\nextra = extra\n")
    Path("site/extra.py").write_text(
        "import sentinel\nopen('imported', 'w').close()\ndef greet(): print('hello')\n"
        "@sentinel.hookimpl\ndef sentinel_commands(): return [greet]\n"
    )
    Path("off.toml").write_text("plugins.disabled = ['extra']")
    paths = [str(tmp_path / "site"), *filter(None, [os.getenv("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    said = cli("--config", "off.toml", "greet", env=environment, code=2).stderr
    assert "off.toml" in said and "plugins.disabled turns off extra" in said
    assert "greet" not in cli("--config=off.toml", "--help", env=environment).stdout
    assert not Path("imported").exists()
    assert cli("greet", env=environment).stdout == "hello\n"


def test_help_works_beside_an_untrusted_file(cli):
    LOCAL.write_text("eve.path = 'victim'")
    assert "trust" in cli("--help").stdout
