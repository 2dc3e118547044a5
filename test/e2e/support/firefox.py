"""Headless Firefox, for the main paths. It has all of Browser that needs no DevTools."""

import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.firefox.service import Service

from .browser import Browser, installed


class Firefox(Browser):
    def __init__(self, geckodriver):
        self.downloads = Path(tempfile.mkdtemp(prefix="profhttp-downloads-"))
        options = webdriver.FirefoxOptions()
        options.binary_location = installed("firefox-esr")
        options.add_argument("--headless")
        options.set_preference("network.proxy.type", 0)
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(self.downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
        service = Service(str(geckodriver), log_path=str(self.downloads / "geckodriver.log"))
        self.driver = webdriver.Firefox(service=service, options=options)
        self.driver.set_window_size(1280, 900)

    def mouse(self, kind, position, **unused):
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(*map(round, position))
        if kind == "mousePressed":
            actions.pointer_action.pointer_down()
        elif kind == "mouseReleased":
            actions.pointer_action.pointer_up()
        actions.perform()
