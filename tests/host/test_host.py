import os
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import sentinel
from sentinel import Column, Extractor, Host, Learner, Notifier, SentinelError, hookimpl
from tests.plugins import plugin
from tests.settings import write_settings
from tests.traffic import medley, saved


@dataclass
class Pager(Notifier):
    name = "pager"
    team: str = "nobody"
    level: int = 1


def extractor(function, column="extra", **members):
    members |= {
        "name": "extra",
        "columns": (Column(column, "A test"),),
        "extract": lambda _, rows, __: function(rows),
    }
    return plugin(sentinel_extractors=[type("Extra", (Extractor,), members)])


def wrapping(change):
    def wrapper():
        return change((yield))

    return SimpleNamespace(around=hookimpl(wrapper=True, specname="sentinel_notifiers")(wrapper))


def notifier(name, **options):
    kind = type("Named", (Notifier,), {"name": name})
    return SimpleNamespace(mine=hookimpl(specname="sentinel_notifiers", **options)(lambda: [kind]))


def brought(host):
    return {plugin.name: [item.name for item in plugin.components] for plugin in host.plugins}


def test_flags_outrank_the_environment_which_outranks_the_file(monkeypatch):
    write_settings("[incidents]\nidle = 1\nconfidence = 0.1\nmalicious_after = 11\n[pager]\nteam = 'ops'")
    for name, value in {"INCIDENTS__IDLE": "2", "INCIDENTS__CONFIDENCE": "0.2", "PAGER__LEVEL": "7"}.items():
        monkeypatch.setenv(f"SENTINEL_{name}", value)
    host = Host(
        {"incidents": {"idle": 3, "confidence": None}}, plugins={"p": plugin(sentinel_notifiers=[Pager])}
    )
    rules = host.settings.incidents
    assert (rules.idle, rules.confidence, rules.malicious_after) == (3, 0.2, 11)
    assert host.create(Notifier, "pager") == Pager("ops", 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[incident]\nidle = 1", 'Did you mean "incidents"'),
        ("[incidents]\nidel = 1", 'Unknown setting "incidents.idel"'),
        ("[eve]\npth = 'x'", 'Did you mean "path"'),
        ("[network]\nhome = ['10.0.0.300/8']", 'Bad setting "network.home.0"'),
        ("[[network.suppress]]", "give a source"),
        ("idle = = 1", "Cannot read the settings"),
    ],
)
def test_a_bad_setting_is_an_error_that_names_it(text, message):
    Path("mine.toml").write_text(text)
    with pytest.raises(SentinelError, match=message):
        Host(config=Path("mine.toml"))


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (plugin(sentinel_notifiers=lambda: 1 / 0), "ZeroDivisionError"),
        (plugin(sentinel_notifiers=lambda: Pager), "must return a list"),
        (plugin(sentinel_notifiers=[Pager()]), "subclasses of sentinel.Notifier"),
        (
            plugin(sentinel_extractors=[type("Lazy", (Extractor,), {"name": "lazy"})]),
            "lacks columns, extract",
        ),
        (
            plugin(sentinel_notifiers=[type("Twin", (Notifier,), {"name": "eve"})]),
            'taken by the plugin "actions"',
        ),
        (plugin(sentinel_notifiers=[type("Twin", (Notifier,), {"name": "policy"})]), "taken"),
        (plugin(sentinel_notifier=[Pager]), "unknown hook"),
        (plugin(sentinel_notifiers=[Pager], sentinel_commands=lambda: 1 / 0), "ZeroDivisionError"),
        (plugin(sentinel_notifiers=[Pager], sentinel_command=[]), "unknown hook"),
        (wrapping(lambda results: results.clear() or 1 / 0), "ZeroDivisionError"),
        (wrapping(lambda results: [*results, Pager]), "list of such lists"),
        (wrapping(lambda results: results * 2), "taken"),
        (SimpleNamespace(sentinel_notifiers=hookimpl(wrapper=True)(lambda: [Pager])), "generator"),
        (SimpleNamespace(sentinel_notifiers=hookimpl(lambda host: [])), "host"),
        (extractor(lambda rows: rows, node_kind="fe80"), "IPv6"),
        (type("Future", (), {"SENTINEL_API": 99}), "needs plugin API 99"),
    ],
)
def test_a_broken_plugin_is_named_and_skipped(broken, cause, caplog):
    host = Host(plugins={"broken": broken, "sound": plugin(sentinel_notifiers=[Pager])})
    assert {"eve", "pager"} <= set(host.classes(Notifier))
    (message,) = caplog.messages
    assert '"broken"' in message and cause in message


def test_components_come_in_load_order_unless_a_hook_asks_to_be_first_or_last():
    options = {"z": {"trylast": True}, "b": {}, "c": {}, "a": {"tryfirst": True}}
    host = Host(plugins={name: notifier(name, **given) for name, given in options.items()})
    assert list(host.classes(Notifier)) == ["a", *Host().classes(Notifier), "b", "c", "z"]
    assert [brought(host)[name] for name in options] == [[name] for name in options]


def test_going_first_takes_no_name_from_a_bundled_plugin():
    host = Host(plugins={"pushy": notifier("eve", tryfirst=True)})
    assert host.plugins[-1].error == 'the name "eve" is taken by the plugin "actions"'


def test_a_wrapper_sees_every_plugins_result_and_may_replace_or_drop_a_component():
    def change(results):
        kept = [item for result in results for item in result if item.name not in ("eve", "late")]
        return [kept, [type("Own", (Notifier,), {"name": "eve"})]]

    plugins = {"editor": wrapping(change), "idle": wrapping(list), "late": notifier("late")}
    host = Host({"late": {"team": "ops"}}, plugins=plugins)
    assert host.classes(Notifier)["eve"].__name__ == "Own" and "late" not in host.classes(Notifier)
    assert [brought(host)[name] for name in plugins] == [["eve"], [], []]


def test_an_old_style_wrapper_and_an_optional_hook_work():
    class Old:
        @hookimpl(hookwrapper=True)
        def sentinel_notifiers(self):
            (yield).force_result([[Pager]])

        @hookimpl(optionalhook=True)
        def sentinel_of_a_later_release(self): ...

    assert list(Host(plugins={"old": Old()}).classes(Notifier)) == ["pager"]


def test_a_hook_runs_once_and_may_yield():
    calls = []

    def notifiers():
        calls.append(1)
        yield Pager

    host = Host(
        plugins={"p": plugin(sentinel_notifiers=notifiers), "kdd": notifier("x"), "w": wrapping(list)}
    )
    assert calls == [1] and {"pager", "x"} <= set(host.classes(Notifier))


def test_the_default_learner_is_the_first_that_a_plugin_declares():
    mine = type("Mine", (Learner,), {"name": "mine", "is_default": True, "build": None})
    plugins = {"p": plugin(sentinel_learners=[mine])}
    without = {"plugins": {"disabled": ["auto"]}}
    assert Host(plugins=plugins).default_learner() == "auto"
    assert Host(without, plugins=plugins).default_learner() == "mine"
    with pytest.raises(SentinelError, match=r"default learner is not loaded.*one of: st, mst"):
        Host(without).default_learner()


def test_a_disabled_plugin_is_not_loaded_and_its_settings_may_stay():
    write_settings("[plugins]\ndisabled = ['actions', 'kdd']\n[eve]\npath = 'x'")
    host = Host()
    assert not host.classes(Notifier)
    assert "flag" not in sentinel.extract(saved(medley(1, count=3)), host=host)


def test_a_plugins_column_reaches_the_rows():
    host = Host(plugins={"p": extractor(lambda rows: pd.DataFrame({"extra": rows.orig_bytes * 2}))})
    rows = sentinel.extract(saved(medley(1, count=20)), host=host)
    assert rows.extra.equals(rows.src_bytes * 2)


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (extractor(lambda rows: None), "not a DataFrame"),
        (extractor(lambda rows: pd.DataFrame({"extra": [1]})), "returned 1 rows"),
        (extractor(lambda rows: rows[["ts"]]), "left out the declared columns extra"),
        (extractor(lambda rows: rows.nope), "AttributeError"),
        (extractor(lambda rows: rows, column="count"), 'which "kdd" has already'),
    ],
)
def test_an_extractor_that_breaks_its_contract_is_named(broken, cause):
    with pytest.raises(SentinelError, match=f'"extra".*{cause}'):
        sentinel.extract(saved(medley(1, count=3)), host=Host(plugins={"p": broken}))


def test_a_list_can_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("SENTINEL_NOTIFY__URLS", '["json://localhost/a", "json://localhost/b"]')
    assert len(Host().create(Notifier, "notify").urls) == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_settings_apply_only_when_named():
    path = Path("sentinel.toml")
    path.write_text("[incidents]\nidle = 1")
    os.chown(path, 12345, -1)
    with pytest.raises(SentinelError, match="another user"):
        Host()
    assert Host(config=path).settings.incidents.idle == 1
