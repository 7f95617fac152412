"""A tab of the console, as its user sees it."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import expect

PHONE = {"width": 375, "height": 700}


class Tab:
    def __init__(self, page, site):
        self.page, self.site, self.requests = page, site, []
        page.on("request", lambda request: self.requests.append(request))

    def __call__(self, selector):
        return self.page.locator(selector)

    def open(self, **address):
        self.page.goto(f"{self.site.url}#{urlencode({'user': ''} | address)}")
        self.settle()

    def settle(self):
        expect(self("#results")).to_have_attribute("aria-busy", "false")

    def control(self, label):
        return self.page.get_by_label(label, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name).first

    def view(self, name):
        self.page.get_by_role("link", name=name).click()
        self.settle()

    def confirm(self):
        self.button("Send it").click()

    @property
    def address(self):
        return dict(parse_qsl(urlsplit(self.page.url).fragment))

    def texts(self, selector):
        self.settle()
        return self(selector).all_text_contents()

    def listed(self, rows="#places"):
        """The ids of the places on show."""
        self.settle()
        return self(f"{rows} > li").evaluate_all("rows => rows.map((row) => row.dataset.id)")

    def bodies(self, path):
        return [each.post_data_json for each in self.requests if each.url == self.site.url + path]

    def boxes(self, selector):
        measure = "nodes => nodes.map((node) => node.getBoundingClientRect().toJSON())"
        return self(selector).evaluate_all(measure)

    def is_inside(self, inner, outer):
        [frame], boxes = self.boxes(outer), self.boxes(inner)
        return bool(boxes) and all(
            box[low] >= frame[low] - 1 and box[high] <= frame[high] + 1
            for box in boxes
            for low, high in (("left", "right"), ("top", "bottom"))
        )

    def stored(self, user_id, kind=None):
        """The places of a user's events of one type, newest first."""
        events = self.site.call(f"/users/{user_id}?limit=1000")[1].get("events", [])
        return [each["poi_id"] for each in events if each.get("type") == kind]

    @staticmethod
    def send(site, path, messages):
        receipts = site.call(path, messages)[1]["receipts"]
        assert site.call("/recommend", {"after": receipts})[0] == 200
