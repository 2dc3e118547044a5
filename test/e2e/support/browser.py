"""Headless Chromium, driven as a user would."""

import shutil
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from .places import IS_ROOT
from .waiting import wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--disable-dev-shm-usage"]
ROW_HEIGHT = 20


def installed(name):
    path = shutil.which(name)
    assert path, f"{name} is not installed"
    return path


class Browser:
    """Elements are named by CSS selectors."""

    def __init__(self):
        self.downloads = Path(tempfile.mkdtemp(prefix="profhttp-downloads-"))
        options = webdriver.ChromeOptions()
        options.binary_location = installed("chromium")
        for flag in FLAGS + ["--no-sandbox"] * IS_ROOT:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(installed("chromedriver")), options=options)
        self.devtools("Browser.setDownloadBehavior", behavior="allow",
                      downloadPath=str(self.downloads))
        self.reset()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.driver.quit()
        shutil.rmtree(self.downloads)

    def reset(self):
        """Undoes what a test may have changed. Returns its complaints()."""
        self.driver.get("about:blank")
        self.allow_scripts(True)
        self.set_theme("light")
        self.resize(1280, 800)
        return self.complaints()

    def devtools(self, command, **parameters):
        return self.driver.execute_cdp_cmd(command, parameters)

    def resize(self, width, height, scale=1):
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=height,
                      deviceScaleFactor=scale, mobile=False)

    def set_theme(self, theme):
        self.devtools("Emulation.setEmulatedMedia",
                      features=[{"name": "prefers-color-scheme", "value": theme}])

    def allow_scripts(self, allowed):
        self.devtools("Emulation.setScriptExecutionDisabled", value=not allowed)

    def visit(self, place):
        """Loads a URL or a file afresh."""
        self.driver.get("about:blank")
        self.driver.get(place.as_uri() if isinstance(place, Path) else place)

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector):
        return wait_until(lambda: self.all(selector), f"the element {selector}")[0]

    def texts(self, selector):
        """The text of each of these elements that is shown."""
        return self.script("""
            return [...document.querySelectorAll(arguments[0])]
                .filter((element) => element.checkVisibility())
                .map((element) => element.innerText ?? element.textContent)""", selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def wait_for_text(self, selector, text=""):
        """Waits until the element shows the text, or any. Returns all that it shows."""
        try:
            return wait_until(lambda: text in (now := self.text(selector)) and now, selector, 30)
        except AssertionError:
            raise AssertionError(f"no {text!r} in {selector} of:\n{self.text('body')}") from None

    def click(self, selector):
        wait_until(lambda: self.texts(selector), f"{selector} to be shown")
        self.find(selector).click()

    def fill(self, selector, text):
        self.find(selector).clear()
        self.find(selector).send_keys(text)

    def choose(self, selector, value):
        Select(self.find(selector)).select_by_value(value)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def scrolls_sideways(self):
        return self.script("const page = document.documentElement;"
                           "return page.scrollWidth > page.clientWidth")

    def downloaded(self, pattern):
        """Waits for a download, and moves it out of the way of the next."""
        path = wait_until(lambda: [path for path in self.downloads.glob(pattern)
                                   if path.is_file() and path.stat().st_size], pattern)[0]
        return path.rename(Path(tempfile.mkdtemp(dir=self.downloads)) / path.name)

    def complaints(self):
        """Script errors and breaches of a policy since the last call. Not failed requests."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE" and entry["source"] != "network"]

    # The viewer.

    def wait_for_graph(self):
        self.wait_for_text("#total")

    def pick(self, path, into="#file"):
        """Chooses a file to open, or with "#baseline-file" one to compare with."""
        self.find(into).send_keys(str(path))

    def area(self, selector):
        return self.script("return arguments[0].getBoundingClientRect()", self.find(selector))

    def box_position(self, row, across):
        """In the window, of a row of the icicle at a fraction of its width."""
        area = self.area("#graph canvas")
        return area["x"] + across * area["width"], area["y"] + (row + 0.5) * ROW_HEIGHT

    def mouse(self, kind, position, **more):
        self.devtools("Input.dispatchMouseEvent", type=kind, x=position[0], y=position[1], **more)

    def position_on(self, selector, across, down):
        """In the window, at fractions of the element's width and height."""
        area = self.area(selector)
        return area["x"] + across * area["width"], area["y"] + down * area["height"]

    def drag(self, selector, start, end):
        """With the mouse, between two positions on the element: see position_on."""
        start, end = (self.position_on(selector, *position) for position in (start, end))
        self.mouse("mousePressed", start, button="left", clickCount=1)
        self.mouse("mouseMoved", end, button="left", buttons=1)
        self.mouse("mouseReleased", end, button="left", clickCount=1)

    def color_at(self, selector, across, down):
        """Red, green and blue, at fractions of a canvas's width and height."""
        return self.script("""
            const [canvas, across, down] = arguments;
            const copy = new OffscreenCanvas(1, 1).getContext('2d');
            copy.drawImage(canvas, -Math.round(across * canvas.width),
                           -Math.round(down * canvas.height));
            return [...copy.getImageData(0, 0, 1, 1).data].slice(0, 3)""",
                           self.find(selector), across, down)

    def hover_box(self, row, across):
        """Returns the name in the tooltip, or "" where there is no box."""
        self.mouse("mouseMoved", self.box_position(row, across))
        return self.text("#tooltip strong")

    def click_box(self, row, across):
        position = self.box_position(row, across)
        for kind in ["mousePressed", "mouseReleased"]:
            self.mouse(kind, position, button="left", clickCount=1)

    def box_color(self, row, across):
        """Red, green and blue, near the top of the box, where it has no text."""
        down = (row * ROW_HEIGHT + 2) / self.area("#graph canvas")["height"]
        return self.color_at("#graph canvas", across, down)

    def table(self):
        """The rows of the table of functions: by name, the words of self and of total."""
        wait_until(lambda: not self.all("#functions [aria-busy=true]"), "all rows")
        cells = [self.texts(f"#functions td:nth-child({column})") for column in (1, 2, 3)]
        return {name.strip(): (own, total) for own, total, name in zip(*cells)}
