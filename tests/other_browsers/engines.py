"""Starting Firefox and WebKit. Each driver's path is given, so Selenium downloads nothing."""

import os
import socket
import subprocess
from contextlib import contextmanager

from selenium import webdriver

from tests.support import program

_QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disablePrefetch": True,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}


def _environment(home, **more):
    """Keeps a browser out of the user's own folders and desktop session."""
    basics = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
    no_buses = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SESSION", "SYSTEM")}
    return basics | no_buses | {"NO_AT_BRIDGE": "1"} | more


def _only_through(port):
    """Preferences that send all but loopback's traffic to a proxy, and never round it."""
    proxy = {"type": 1, "failover_direct": False, "allow_bypass": False}
    for scheme in ("http", "ssl"):
        proxy |= {scheme: "127.0.0.1", f"{scheme}_port": port}
    return {f"network.proxy.{name}": value for name, value in proxy.items()}


@contextmanager
def firefox(home, private=False):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("browser.privatebrowsing.autostart", private)
    # Without this variable, Firefox ignores the preference for its remote settings.
    environment = _environment(home, MOZ_REMOTE_SETTINGS_DEVTOOLS="1")
    service = webdriver.FirefoxService(program("geckodriver"), env=environment)
    # Nothing listens here, so what a newer Firefox sends in spite of the preferences goes nowhere.
    with socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))
        for name, value in (_QUIET_FIREFOX | _only_through(dead_end.getsockname()[1])).items():
            options.set_preference(name, value)
        with webdriver.Firefox(options, service) as driver:
            yield driver


@contextmanager
def _screen():
    """The name of a new virtual display, once it is ready."""
    command = [program("xvfb"), "-displayfd", "1", "-nolisten", "tcp"]
    size = ["-screen", "0", "1400x2000x24"]
    with subprocess.Popen([*command, *size], stdout=subprocess.PIPE, text=True) as xvfb:
        try:
            yield f":{int(xvfb.stdout.readline())}"
        finally:
            xvfb.terminate()


@contextmanager
def webkit(home):
    """WebKitGTK's own small browser, which has no headless mode, telemetry or updates."""
    path = program("webkit2gtk-driver")
    with _screen() as display:
        environment = _environment(
            home,
            DISPLAY=display,
            GIO_USE_NETWORK_MONITOR="base",
            GIO_USE_PROXY_RESOLVER="dummy",
            WEBKIT_DISABLE_COMPOSITING_MODE="1",
        )
        service = webdriver.WebKitGTKService(path, env=environment)
        with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
            yield driver
