"""The pages on plugins, settings and the Python API say what the code does."""

import dataclasses
import re
from pathlib import Path

import pytest

import sentinel
from scripts import settings_reference
from sentinel import testing
from sentinel.host import hookspecs
from sentinel.host.hooks import KINDS

VALUES = "Column", "PayloadRequest", "Chunk", "Training", "Evidence"
ROOT = Path(__file__).parent.parent
PLUGINS, PYTHON = ((ROOT / "docs" / name).read_text() for name in ("plugins.md", "python.md"))


def code_blocks(page):
    return re.findall(r"```python\n(.*?)```", page, re.DOTALL)


def undocumented(names, page):
    quoted = " ".join(re.findall(r"`([^`\n]+)`", page))
    return [name for name in names if not name.startswith("_") and not re.search(rf"\b{name}\b", quoted)]


def test_the_settings_reference_is_what_the_code_declares():
    page = settings_reference.PAGE.read_text()
    assert page == settings_reference.page(), "run: python -m scripts.settings_reference"


def test_every_hook_is_documented():
    hooks = [name for name in vars(hookspecs) if name.startswith("sentinel_")]
    assert hooks and undocumented(hooks, PLUGINS) == []


@pytest.mark.parametrize("name", [*(kind.__name__ for kind in KINDS.values()), *VALUES])
def test_every_member_of_a_contract_is_documented(name):
    kind = getattr(sentinel, name)
    if issubclass(kind, tuple):
        members = kind._fields
    else:
        members = (
            [field.name for field in dataclasses.fields(kind)]
            if dataclasses.is_dataclass(kind)
            else dir(kind)
        )
    assert undocumented(members, PLUGINS) == []


def test_every_column_of_a_source_is_documented():
    assert undocumented(sentinel.FLOW_COLUMNS, PLUGINS) == []


def test_every_public_name_is_documented():
    assert undocumented([*sentinel.__all__, *testing.__all__], PLUGINS + PYTHON) == []


def test_the_tutorial_shows_the_real_example_and_its_test_passes(monkeypatch):
    example, (shown, test) = ROOT / "examples/plugins/dns-entropy", code_blocks(PLUGINS)
    assert shown in (example / "sentinel_dns_entropy.py").read_text()
    monkeypatch.syspath_prepend(example)
    exec(test, scope := {})
    scope["test_a_name_of_four_letters_has_two_bits"]()


def test_the_python_examples_print_what_the_page_says(capsys):
    code = "".join(code_blocks(PYTHON))
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", code, re.MULTILINE)
