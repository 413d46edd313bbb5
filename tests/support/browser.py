"""Headless Chromium, through its WebDriver server on loopback."""

import json
import os
import re
import shutil
import subprocess

import httpx

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
]


def is_installed():
    return bool(shutil.which("chromedriver"))


class Browser:
    def __enter__(self):
        self._driver = subprocess.Popen(
            ["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True
        )
        try:
            started = (
                re.search(r"successfully on port (\d+)", said) for said in self._driver.stdout
            )
            url = f"http://127.0.0.1:{next(filter(None, started))[1]}"
            self._http = httpx.Client(base_url=url, trust_env=False, timeout=120)
            flags = [*_FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])]
            wanted = {
                "goog:chromeOptions": {"args": flags},
                "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
            }
            session = self._call("session", capabilities={"alwaysMatch": wanted})["sessionId"]
        except BaseException:
            self._stop()
            raise
        self._session = f"{url}/session/{session}"
        self._http.base_url = self._session
        return self

    def __exit__(self, *exc):
        try:
            self._http.delete(self._session)
            self._http.close()
        finally:
            self._stop()

    def open(self, path, *, width=1100, height=800, scheme="light", scripts=True):
        self._call("url", url="about:blank")
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}
        self._devtools("Emulation.setDeviceMetricsOverride", **screen)
        media = [{"name": "prefers-color-scheme", "value": scheme}]
        self._devtools("Emulation.setEmulatedMedia", features=media)
        self._devtools("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.requests()
        self.complaints()
        self._call("url", url=path.as_uri())

    def evaluate(self, expression):
        answer = self._devtools("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        """Of the elements that a reader can see."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter(e => e.checkVisibility()).map(e => e.innerText)")

    def click(self, selector):
        self._call(f"element/{self._find(selector)}/click")

    def type(self, selector, text):
        self._call(f"element/{self._find(selector)}/clear")
        self._call(f"element/{self._find(selector)}/value", text=text)

    def requests(self):
        """Every address asked for since the last call."""
        events = (json.loads(row["message"])["message"] for row in self._log("performance"))
        sent = (event for event in events if event["method"] == "Network.requestWillBeSent")
        return [event["params"]["request"]["url"] for event in sent]

    def complaints(self):
        """Script errors and refusals by the page's policy, since the last call."""
        return [row["message"] for row in self._log("browser")]

    def _log(self, kind):
        return self._call("se/log", type=kind)

    def _find(self, selector):
        (element,) = self._call("element", using="css selector", value=selector).values()
        return element

    def _devtools(self, command, **params):
        return self._call("goog/cdp/execute", cmd=command, params=params)

    def _call(self, path, **body):
        response = self._http.post(path, json=body)
        assert response.is_success, response.text[:600]
        return response.json()["value"]

    def _stop(self):
        self._driver.terminate()
        self._driver.communicate()
