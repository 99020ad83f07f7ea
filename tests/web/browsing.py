"""One user's browser."""

import re
from urllib.parse import quote, urlencode

# In the order of the simulated cars, of which the third is driven aggressively.
SCRIPT, FORMULA = "<script>", "=1+1"
DRIVERS = (FORMULA, '<img src="//example.invalid/x">', SCRIPT, "a/b?c#d&e%2F " + "W" * 40)
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True}
# Nothing has been loading for three frames.
IDLE = """async () => {
  const deadline = Date.now() + 60_000;
  for (let quiet = 0; quiet < 3; await new Promise(requestAnimationFrame)) {
    quiet = document.querySelector("[aria-busy=true]") ? 0 : quiet + 1;
    if (!quiet) await new Promise((wake) => setTimeout(wake, 30));
    if (Date.now() > deadline) return false;
  }
  return true;
}"""
DISTINCT_PIXELS = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return [...new Set(new Uint32Array(data.buffer))];
}"""


def driver_path(name):
    return f"/v1/drivers/{quote(name, safe='')}"


class Visitor:
    def __init__(self, browser, url, cut_off=False, **options):
        """With `cut_off`, requests are expected to fail on the way."""
        options = {"locale": "en-IE", "timezone_id": "America/Denver"} | options
        self.url, self.context = url, browser.new_context(**options)
        self.faults, self.requests, self.expected_statuses = [], [], set()
        self.cut_off = cut_off
        self.new_tab()

    def new_tab(self):
        """Go on in a new tab. Gives it."""
        self.page = self.context.new_page()
        self.page.on("console", self._logged)
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("dialog", lambda dialog: self.faults.append(f"alert({dialog.message})"))
        self.page.on("request", lambda request: self.requests.append(request.url))
        return self.page

    def _logged(self, message):
        if self.cut_off and re.search(r"net::ERR_|status of 502", message.text):
            return
        status = re.search(r"responded with a status of (\d+)", message.text)
        if message.type == "error" and not (status and int(status[1]) in self.expected_statuses):
            self.faults.append(f"{message.text} at {message.location['url']}")

    def open(self, fragment):
        self.page.goto(f"{self.url}/{fragment}")
        self.idle()

    def show(self, page, **query):
        self.open(f"#/{page}?{urlencode(query)}")

    def begin(self, page):
        """Go to a page without waiting for it."""
        self.page.goto(f"{self.url}/#/{page}", wait_until="commit")

    def hold(self, pattern, action):
        """The first matching request that `action()` causes, kept from the service."""
        held = []
        self.page.route(pattern, lambda route: route.fallback() if held else held.append(route))
        with self.page.expect_request(pattern):
            action()
        while not held:
            self.page.wait_for_timeout(10)
        return held[0]

    def release(self, route, **reply):
        """Answer a held request with `reply`, or else let the service answer it."""
        with self.page.expect_request_finished(lambda request: request == route.request):
            route.fulfill(**reply or {"response": route.fetch()})
        self.idle()

    def idle(self):
        assert self.page.evaluate(IDLE), "The page is still loading."

    def press(self, name, within=None, role="button"):
        (within or self.page).get_by_role(role, name=name, exact=True).first.click()
        self.idle()

    def follow(self, name, within=None):
        self.press(name, within, "link")

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def stat(self, name):
        return self.page.locator(f".stats dt:text-is('{name}') + dd")

    def column(self, title, number):
        """The first line of each cell in a column of a card's table."""
        cells = self.card(title).locator(f"tbody td:nth-child({number})").all_inner_texts()
        return [cell.split("\n")[0] for cell in cells]

    def fits(self):
        """Whether neither the page nor any of its tables or tabs runs off sideways."""
        return self.page.locator("body, .scroller, nav").evaluate_all(
            "all => all.every((one) => one.scrollWidth <= one.clientWidth + 1)"
        )

    def map_colours(self, layer):
        """Those of a map's backdrop (0), or of its marks (1)."""
        pixels = self.page.locator(".map canvas").nth(layer).evaluate(DISTINCT_PIXELS)
        return {f"#{pixel.to_bytes(4, 'little')[:3].hex()}" for pixel in pixels}

    def leave(self):
        """What went wrong."""
        self.context.close()
        own = (f"{self.url}/", f"blob:{self.url}/")
        return self.faults + [url for url in self.requests if not url.startswith(own)]
