"""`analyze --report`, read in a real browser."""

from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select

import sentinel
from sentinel import Analysis, Host, Status, Verdict
from sentinel.report.analysis import INCIDENTS, Report
from sentinel.runs.telemetry.closed_loop import Change, Timeline
from sentinel.testing import Capture, demo, incident
from tests.commands import run
from tests.report.browser import find, overflows, show, texts

HOSTILE = "\"'></script><img src=x onerror=alert(1)>{{7*7}}$\\frac$"


@pytest.fixture(scope="module")
def office(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    capture = demo.demo_capture()
    capture.frame(1, bytes(12) + b"\x08\x06" + bytes(28))  # ARP
    with capture.write(folder / "demo.pcap").open("ab") as file:
        file.write(b"\1" * 10)  # a packet that is cut off
    done = cli("analyze", "demo.pcap", "--report", "demo.html", cwd=folder)
    return folder / "demo.html", done.stderr


def written(inputs, analysis=None, **options):
    report, host = Report([Path(inputs)]), Host()
    analysis = analysis or sentinel.analyze(inputs, host=host, watcher=report.traffic, **options)
    report.write(Path("report.html"), analysis, host)
    return Path("report.html")


def labels(browser):
    return [heading.split()[0] for heading in texts(browser, "article h3")]


def test_the_page_tells_what_happened_and_what_was_left_out(browser, office):
    show(browser, office[0])
    assert find(browser, "h1").text == "5 incidents, 5 malicious"
    assert labels(browser) == ["scan", "sweep", "guess", "slow-http", "flood"]
    assert all(
        word in find(browser, "article").text for word in (demo.SCANNER, "ports on one host", "probed_")
    )
    assert "probed_ports: Ports of this host" in find(browser, ".glossary").get_attribute("textContent")
    cut = next(line for line in office[1].splitlines() if line.startswith("Warning: "))
    assert texts(browser, "#skipped li") == [cut.removeprefix("Warning: "), "Skipped 1 packet: 1 not IP."]
    assert "no signatures" in find(browser, "#limits").text
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_the_timeline_puts_traffic_and_incidents_at_their_time(browser, office):
    show(browser, office[0])
    charts = browser.find_elements("css selector", ".chart")
    total = sum(int(count) for chart in charts for count in chart.get_attribute("data-counts").split(","))
    assert f"{total:,}" == texts(browser, ".figures dd")[1]
    scan, tick, box = find(browser, ".lane a").rect, find(browser, ".axis span"), charts[0].rect
    assert tick.text == "22:13:30" and scan["x"] == pytest.approx(tick.rect["x"], abs=2)
    offset = int(scan["x"] + 4 - box["x"] - box["width"] / 2)
    ActionChains(browser, 0).move_to_element_with_offset(charts[0], offset, 0).perform()
    assert find(charts[0], "output").text.endswith("at 2023-11-14 22:13:30")


def test_incidents_sort_and_filter_and_a_link_leads_past_a_filter(browser, office):
    show(browser, office[0])
    Select(find(browser, "#incidents [name=order]")).select_by_visible_text("Largest first")
    assert labels(browser) == ["flood", "scan", "sweep", "slow-http", "guess"]
    find(browser, "#incidents input").send_keys(f"{demo.WEB} REFUSED")
    assert labels(browser) == ["scan"] and texts(browser, "#incidents output") == ["1 of 5"]
    Select(find(browser, "#incidents [name=kind]")).select_by_value("suspicious")
    assert labels(browser) == []
    find(browser, ".lane a").click()
    assert len(labels(browser)) == 5 and find(browser, "article:target h3").text.startswith("scan")


def test_an_address_leads_to_its_hosts_view(browser, office):
    show(browser, office[0])
    browser.find_element("link text", demo.GUESSER).click()
    host = find(browser, "#hosts details[open]")
    assert texts(host, "summary > span")[:4] == [f"{demo.GUESSER} ACCUSED", "40", "0", "40"]
    lines = [" ".join(line.split()) for line in texts(host, ".detail div p")]
    assert lines == ["guess 40", f"{demo.FILES} 40", "tcp 21 40"]
    Select(find(browser, "#hosts [name=order]")).select_by_visible_text("Most received")
    assert find(browser, "#hosts summary").text.startswith(demo.WEB)


def test_it_fits_a_phone_and_follows_the_dark_theme(browser, office):
    colours = set()
    for scheme in "light", "dark":
        show(browser, office[0], width=360, scheme=scheme)
        assert not overflows(browser)
        colours.add(find(browser, "body").value_of_css_property("background-color"))
    assert len(colours) == 2


def test_text_from_a_table_stays_text(browser):
    rows = pd.DataFrame({"ts": range(1_700_000_000, 1_700_000_040), "size": [10, 9000] * 20})
    rows = rows.assign(src_ip=["192.0.2.1", f"{HOSTILE}\u202e"] * 20, dst_ip=HOSTILE * 5)
    rows.assign(label=["normal", HOSTILE] * 20).to_csv(name := "<b>&amp;.csv", index=False)
    show(browser, written(name, model=sentinel.train(name, learner="st", baseline=False)), width=360)
    assert find(browser, "article h3").text == f"{HOSTILE} by {HOSTILE}\\u202e on {HOSTILE * 5}"
    assert find(browser, ".lane a").get_attribute("title").startswith(HOSTILE)
    assert browser.title == f"sentinel: {name}" and len(texts(browser, "#hosts summary")) == 3
    assert not browser.find_elements("css selector", "img") and not overflows(browser)


def test_a_table_without_addresses_gets_its_classes_and_no_claim_of_calm(browser):
    verdicts = {"normal": Verdict.TRUSTED, "odd": None}
    show(browser, written("rows.csv", Analysis(predicted=Counter(normal=7, odd=3), verdicts=verdicts)))
    assert find(browser, "h1").text == "3 of 10 rows flagged"
    assert "make no incidents" in find(browser, "#skipped").text
    assert texts(browser, "#classes td")[5:9] == ["odd", "none", "3", "30.0%"]


def test_telemetry_shows_each_nodes_status_over_its_periods(browser):
    changes = [Change("1", 0, Status.TRUSTED, ""), Change("4", 3, Status.BLOCKED, "it floods")]
    timeline = Timeline(["1", "2", "3", "4"], {"calm": changes[:1], HOSTILE: changes})
    flood = incident(node=f"obs:{HOSTILE}", src_ip=None, dst_ip=None, first_seen=30, connections=1)
    show(browser, written("nodes.csv", Analysis([flood], Counter(block=8), timeline=timeline)))
    assert texts(browser, ".name") == [f"Node {HOSTILE}", "Node calm"]
    lane, blocked = find(browser, ".lane").rect, find(browser, ".lane .blocked").rect
    assert blocked["width"] == pytest.approx(lane["width"] / 4, abs=1)
    assert "1 period," in find(browser, "article").text and "1970" not in find(browser, "main").text


@pytest.mark.parametrize(
    ("times", "heading"), [((), "Nothing to judge"), ((0,), "No incidents"), ((-1.6e9, 0), "No incidents")]
)
def test_a_capture_of_nothing_one_moment_or_fifty_years_has_a_page(browser, times, heading):
    capture = Capture()
    for at in times:
        capture.udp("2001:db8::1", "2001:db8::2", 53, at=at).send(30)
    show(browser, written(capture.write("in.pcap")))
    assert find(browser, "h1").text == heading


def test_the_page_stays_small_however_many_incidents_there_are():
    many = [incident(id=f"{number:x}") for number in range(20 * INCIDENTS)]
    page = written("in.pcap", Analysis(many, Counter(scan=1))).read_text()
    assert page.count("<article") == INCIDENTS and "20,000 incidents" in page and "the first 1,000" in page


def test_the_report_replaces_no_input_and_a_failed_run_keeps_the_old_one():
    Path("in.pcap").write_text("not a capture")
    Path("old.html").write_text("yesterday")
    assert "already used" in run("analyze", "in.pcap", "--report", "in.pcap", code=1).stderr
    run("analyze", "in.pcap", "--report", "old.html", code=1)
    assert Path("old.html").read_text() == "yesterday"
