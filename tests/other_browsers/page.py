"""What a respondent does, through WebDriver. `goto` and `evaluate` work as Playwright's do."""

import json

from selenium.common.exceptions import WebDriverException
from selenium.webdriver.support.wait import WebDriverWait

from client.languages import translations

PATIENCE = 60

_SHOWN = """const roots = [document, document.querySelector(".twocoin")?.shadowRoot];
return roots.flatMap((root) => [...(root?.querySelectorAll(arguments[0]) ?? [])])
  .filter((element) => element.getClientRects().length);"""


def wording(key):
    return translations()["en"][key]


class Page:
    """The browser's current tab."""

    def __init__(self, driver):
        self.driver = driver
        driver.set_script_timeout(PATIENCE)

    def goto(self, url):
        self.driver.get(url)

    def reload(self):
        """An ordinary reload. Firefox's driver forces its own, past service workers and forms."""
        old = self.driver.find_element("tag name", "html")
        self.evaluate("() => { setTimeout(() => location.reload()); }")
        self.until(lambda: self.driver.find_element("tag name", "html") != old)

    def evaluate(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", argument)

    def new_tab(self):
        self.driver.switch_to.new_window("tab")
        return self.driver.current_window_handle

    def switch_to(self, tab):
        self.driver.switch_to.window(tab)

    def until(self, condition, what=""):
        """A driver's errors only mean "not yet": each has its own for a page that is unloading."""
        wait = WebDriverWait(self.driver, PATIENCE, 0.03, [WebDriverException])
        return wait.until(lambda _: condition(), what)

    def shown(self, selector):
        """The matches that are on screen now, those in an embedded survey included."""
        return self.driver.execute_script(_SHOWN, selector)

    def find(self, selector, text=""):
        """Waits for a match that is on screen and holds this text."""

        def first():
            found = self.shown(selector)
            return next((e for e in found if text in e.get_property("textContent")), None)

        return self.until(first, f"Nothing matches {selector} {text}")

    def click(self, selector, text=""):
        element = self.find(selector, text)
        self.evaluate("(e) => e.scrollIntoView({ block: 'center', behavior: 'instant' })", element)
        element.click()

    def press(self, key):
        self.click("button", wording(key))

    def fill(self, answers):
        for id, answer in answers.items():
            inputs = f'fieldset input[name="{id}"]'
            if (first := self.find(inputs)).get_property("type") == "text":
                first.send_keys(answer)
                continue
            for value in [answer] if isinstance(answer, str) else answer:
                self.click(f"label:has(> input[name='{id}'][value={json.dumps(value)}])")

    def send(self, answers=None):
        self.fill(answers or {"cheated": "yes"})
        self.press("send")

    def says(self, key):
        """Waits for this message in place of the questions."""
        self.find(".message", wording(key).replace("\n", ""))
        assert self.shown("fieldset") == []

    def load_coins(self, byte):
        """Until the next page loads, every random byte of the coins is this one."""
        self.evaluate(
            """(byte) => {
              const real = crypto.getRandomValues.bind(crypto);
              crypto.getRandomValues = (b) => (b.length === 16 ? real(b) : b.fill(byte));
            }""",
            byte,
        )
