"""The screen by mouse, touch and keyboard, from a phone to a laptop."""

import pytest
from playwright.sync_api import expect

from tests.browser.people import Nurse, sign_in
from tests.making import stored_answers

pytestmark = pytest.mark.browser

NAMES = [
    "Hengitys ja hapettuminen",
    "Verenkierto ja hemodynamiikka",
    "Kipu ja kivunlievitys",
    "Tajunnantaso ja orientaatio",
    "Virtsaneritys ja nestetasapaino",
    "Ruoansulatuselimistön toiminta",
    "Ihon kunto ja haavanhoito",
    "Lääkehoidon haittavaikutukset",
    "Omaisten yhteydenotot",
]
FILLER = "-\n" * 1500
NOTES = {
    f"p{n}": f"{FILLER}Verenpaine pysynyt tavoitteessa ilman noradrenaliinia klo {n}\n{FILLER}"
    for n in range(4)
}
BROKEN_WORDS = """() => [...document.querySelectorAll(".wr-topic")].flatMap((topic) => {
    const name = topic.firstChild;
    return [...name.data.matchAll(/\\S+/g)].filter((word) => {
        const range = new Range();
        range.setStart(name, word.index);
        range.setEnd(name, word.index + word[0].length);
        const [line, ...more] = range.getClientRects();
        return more.length || line.right > topic.closest("label").getBoundingClientRect().right;
    });
})"""
FAINT_TEXTS = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (c) => (c <= 10 ? c / 3294 : ((c / 255 + 0.055) / 1.055) ** 2.4);
    const light = ([r, g, b]) =>
        0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
    const ground = (part) => {
        const colour = channels(getComputedStyle(part).backgroundColor);
        return (colour[3] ?? 1) === 1 ? colour : ground(part.parentElement);
    };
    const ownText = (part) => [...part.childNodes].map((node) => node.data ?? "").join("").trim();
    return [...document.body.querySelectorAll("*")].filter((part) => {
        if (!ownText(part) || !part.checkVisibility({ visibilityProperty: true })) return false;
        const ratio = light(channels(getComputedStyle(part).color)) / light(ground(part));
        return Math.max(ratio, 1 / ratio) < 4.5;
    }).map(ownText);
}"""
"""Those under the contrast that WCAG asks for."""
DOUBLE_TAP = """async ([pause, ...parts]) => {
    for (const part of parts) {
        document.querySelector(part).dispatchEvent(new Event("pointerdown"));
        document.querySelector(part).click();
        await new Promise((resolve) => setTimeout(resolve, pause));
    }
}"""
"""The page does the tapping, since a slow test runner would leave real pauses."""


@pytest.fixture
def study(server, served):
    topics = [f"t{key}={name}" for key, name in enumerate(NAMES, 1)]
    return server.study(served, language="fi", notes=NOTES, topics=topics)


@pytest.fixture
def on_phone(browser, server, study):
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
    with browser.new_context(base_url=server.url, **phone) as context:
        page = context.new_page()
        page.goto("/")
        sign_in(page, f"{study.name}-a")
        page.get_by_role("button", name="Sulje").tap()
        yield Nurse(page)


def middle(part):
    box = part.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def check_every_part_ticks_and_unticks(nurse, point):
    for index, name in ((1, NAMES[1]), (8, NAMES[8])):
        choice = nurse.page.locator(".wr-choices label").nth(index)
        box, square = choice.bounding_box(), middle(choice.locator("input"))
        key = box["x"] + box["width"] - 20, square[1]
        for place in (square, middle(choice.get_by_text(name)), key, (box["x"] + 6, box["y"] + 6)):
            point(*place)
            assert nurse.ticked() == [name]
            point(*place)
            assert nurse.ticked() == []


def test_every_part_of_a_choice_takes_the_mouse_the_keys_and_a_screen_reader(
    study, served, nurse_of
):
    nurse = nurse_of(study)
    page, phrase = nurse.page, nurse.read()
    check_every_part_ticks_and_unticks(nurse, page.mouse.click)
    boxes = page.locator(".wr-choices input")
    boxes.nth(3).dispatch_event("click")
    expect(boxes.nth(3)).to_be_checked()
    boxes.nth(3).dispatch_event("click")
    page.locator(".wr-note[tabindex]").focus()
    nurse.press("Tab", "Space", "Tab", "Space", "Space", "Tab", "Space")
    assert nurse.ticked() == [NAMES[0], NAMES[2]]
    nurse.press(*["Tab"] * 12)
    expect(page.locator("#wr-save")).to_be_focused()
    nurse.answer("")
    assert stored_answers(served, study, "a") == {phrase: ["t1", "t3"]}


def test_she_labels_by_touch_and_a_second_tap_on_save_ticks_nothing(study, served, on_phone):
    nurse, page = on_phone, on_phone.page
    phrase = nurse.read()
    check_every_part_ticks_and_unticks(nurse, page.touchscreen.tap)
    expect(page.locator("kbd:visible")).to_have_count(0)
    page.locator(".wr-choices label").nth(8).tap()
    save = middle(page.locator("#wr-save"))
    page.touchscreen.tap(*save)
    expect(page.locator("#wr-answered")).to_have_text("1")
    assert nurse.read() != phrase
    page.touchscreen.tap(*save)
    expect(page.locator("#wr-hint")).to_have_text("Valitse aihe tai ”Ei mikään näistä”.")
    assert (nurse.ticked(), middle(page.locator("#wr-save"))) == ([], save)
    assert stored_answers(served, study, "a") == {phrase: ["t9"]}

    # A hint that has faded shows again.
    hint = page.locator("#wr-hint")
    hint.evaluate("hint => hint.getAnimations().forEach((fading) => fading.finish())")
    expect(hint).to_have_css("opacity", "0")
    page.touchscreen.tap(*save)
    expect(hint).to_have_css("opacity", "1")


def test_none_saves_by_touch_and_a_double_tap_counts_once(study, served, on_phone):
    nurse, page = on_phone, on_phone.page
    phrase = nurse.read()
    page.get_by_role("button", name="Ohje").tap()
    page.evaluate(DOUBLE_TAP, [300, "#wr-guideline > button", ".wr-choices label"])
    assert (nurse.read(), nurse.ticked()) == (phrase, [])
    page.evaluate(DOUBLE_TAP, [50, *[".lsf-choice:last-child label"] * 2])
    expect(page.locator("#wr-hint")).to_contain_text("lasketaan yhdeksi")
    assert nurse.read() != phrase
    assert stored_answers(served, study, "a") == {phrase: []}


def test_the_phrase_and_save_stay_in_sight_however_the_screen_is_turned(on_phone):
    def check_each_size(*parts):
        on_phone.read()
        for width, height in ((360, 640), (640, 360), (768, 1024), (1366, 650), (360, 640)):
            page.set_viewport_size({"width": width, "height": height})
            for part in (".wr-phrase", "#wr-save", *parts):
                expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
            assert page.evaluate(BROKEN_WORDS) == []
            assert page.evaluate("document.documentElement.scrollWidth") == width

    page = on_phone.page
    check_each_size(".wr-choices .lsf-choices")
    on_phone.answer("123456789")
    on_phone.press("Backspace")
    check_each_size("#wr-correcting")


def test_every_text_can_be_read_by_day_and_by_night(study, nurse_of):
    def check_each_theme():
        for theme in ("dark", "light"):
            page.emulate_media(color_scheme=theme)
            page.evaluate("document.getAnimations().forEach((fading) => fading.finish())")
            assert page.evaluate(FAINT_TEXTS) == [], theme

    nurse = nurse_of(study)
    page = nurse.page
    nurse.answer("0")
    nurse.answer("12")
    nurse.press("Backspace")
    expect(page.locator("#wr-correcting")).to_be_visible()
    nurse.read()
    nurse.press("d", "u", "Enter", "g")
    expect(nurse.guideline).to_be_visible()
    check_each_theme()
    page.goto(f"/studies/{study.name}/answers")
    check_each_theme()
