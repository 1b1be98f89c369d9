"""The guides are followed from top to bottom, in an empty folder."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from sentinel.cli.app import build_app

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/**/*.md"))]
FILES = {"toml": "sentinel.toml", "csv": "labels.csv"}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/quick-start.md", "docs/your-network.md", "docs/reports.md"]
)
def test_a_guides_commands_print_what_it_shows(page, cli):
    cli("demo", "-o", "office.pcap")
    ran = 0
    for kind, text in blocks(ROOT / page):
        if kind in FILES:
            Path(FILES[kind]).write_text(text)
        for step in text.split("$ sentinel ")[1:] if kind == "console" else ():
            command, *shown = step.splitlines()
            if command.endswith("01db") and not shutil.which("tshark"):
                continue
            printed = cli(*shlex.split(command, comments=True)).stdout
            assert [line for line in shown if line not in printed] == []
            ran += 1
    assert ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_option_and_link_on_a_page_exists(page):
    text, app = page.read_text(), typer.main.get_command(build_app())
    for line in re.findall(
        r"(?:^|\$ |`|sudo |\| )sentinel ([a-z][^`#|\n]*)", "".join(b for _, b in blocks(page)), re.M
    ):
        command, words = app, line.split()
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        options = {name for parameter in command.params for name in parameter.opts + parameter.secondary_opts}
        assert {word for word in words if re.fullmatch(r"--?[a-z-]*[a-z]", word)} <= options | {"--help"}, (
            line
        )
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]
