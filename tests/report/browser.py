"""Headless Chromium, for local files only."""

import os
import shutil

from selenium import webdriver

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"),
)
PROGRAMS = shutil.which("chromium"), shutil.which("chromedriver")


def chromium(profile):
    options = webdriver.ChromeOptions()
    options.binary_location = PROGRAMS[0]
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in *FLAGS, *as_root, f"--user-data-dir={profile}":
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(PROGRAMS[1]))


def show(browser, path, width=1100, height=900, scheme="light"):
    screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    theme = {"name": "prefers-color-scheme", "value": scheme}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [theme]})
    browser.get(path.resolve().as_uri())


def find(within, selector):
    return within.find_element("css selector", selector)


def texts(within, selector):
    """Of the elements that are shown."""
    return [item.text for item in within.find_elements("css selector", selector) if item.is_displayed()]


def overflows(browser):
    return browser.execute_script("const e = document.documentElement; return e.scrollWidth > e.clientWidth")
