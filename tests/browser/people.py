from server.web.menu import LEAD
from tests.making import PASSWORD

SAVE, NEXT_TASK = "**/api/offers/*/answer", "**/api/next"
ENTRY_OF = {tab.name: entry.name for entry in LEAD for tab in entry.tabs if tab.name != entry.name}


def go(page, name):
    """Follow a link. For one of a lead's tabs, first choose its entry in the menu."""
    if name in ENTRY_OF:
        page.locator("#wr-menu").get_by_role("link", name=ENTRY_OF[name], exact=True).click()
        page = page.locator("#wr-tabs")
    page.get_by_role("link", name=name, exact=True).first.click()


def menu_addresses(page):
    """Give the address of every tab of every entry, by opening each entry."""
    links = "links => links.map(a => a.href)"
    addresses = page.locator("#wr-menu a").evaluate_all(links)
    for address in list(addresses):
        page.goto(address)
        addresses += page.locator("#wr-tabs a").evaluate_all(links)[1:]
    return addresses


def sign_in(page, name, password=PASSWORD):
    page.fill("[name=username]", name)
    page.fill("[name=password]", password)
    with page.expect_navigation():
        page.keyboard.press("Enter")


class Nurse:
    def __init__(self, page):
        self.page = page
        self.cover = page.locator("#wr-cover")
        self.notice = page.locator("#wr-notice")
        self.guideline = page.locator("#wr-guideline")

    def read(self):
        """Wait for a phrase that takes keys, and return it as she sees it.

        A new nurse closes the guideline first.
        """
        welcome = self.page.locator("[data-unread=first]:popover-open")
        self.page.locator("body[data-ready]").or_(welcome).wait_for()
        if welcome.is_visible():
            self.close_guideline()
            self.page.wait_for_selector("body[data-ready]")
        return self.page.locator(".wr-phrase").inner_text()

    def close_guideline(self):
        self.guideline.wait_for()
        with self.page.expect_response("**/studio/api/guideline"):
            self.press("Escape")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def answer(self, keys):
        """Answer the phrase on the screen, wait until that is saved, and return the phrase."""
        phrase = self.read()
        with self.page.expect_response(lambda r: "/api/offers/" in r.url and r.status == 201):
            self.press(*keys, *([] if keys in ("s", "0") else ["Enter"]))
        return phrase

    def keep(self):
        """Leave the answer that she is correcting as it was, and return its phrase."""
        phrase = self.read()
        self.press("s")
        return phrase

    def ticked(self):
        boxes = self.page.locator(".wr-choices input").all()
        return [box.get_attribute("name") for box in boxes if box.is_checked()]
