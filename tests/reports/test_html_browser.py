"""The report in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

NAME = "<img src=x> | $a_b$ {{ 1 }} Ωμέγα 模型 </script>"
LABEL = "<b>$x$ 值"
SOURCE = f"""
import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB

class Flavoured(GaussianNB):
    def __init__(self, flavour=""):
        super().__init__()
        self.flavour = flavour

@pytest.mark.min_accuracy(0.5)
@pytest.mark.beats_baseline
def test_flowers(modelgate):
    X, y = load_iris(return_X_y=True)
    y = np.array([{LABEL!r}, "a" * 90, "c"])[y]
    flowers = modelgate.cross_validate(Flavoured(), X, y, name={NAME!r})
    flowers.validation_curve("flavour", [{LABEL!r}, "plain"], "accuracy")

@pytest.mark.min_recall(0.95, per_class=True, only="bayes")
def test_digits(modelgate):
    models = dict(bayes=GaussianNB(), ridge=RidgeClassifier())
    modelgate.compare(models, *load_digits(return_X_y=True), cv=3)

@pytest.mark.max_mae(1)
def test_prices(modelgate):
    modelgate.predictions(np.arange(50) + 0.5, np.arange(50.0))
"""


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def written():
    return []


@pytest.fixture
def address(written, run, pytester):
    if not written:
        options = "--modelgate-report=html:report.html", "-o", "modelgate_show_rows=true"
        run(*options, source=SOURCE).assert_outcomes(passed=2, failed=1)
        written.append((pytester.path / "report.html").as_uri())
    return written[0]


@pytest.fixture
def page(browser, address):
    """Every test also holds that the page logs nothing and asks for nothing."""
    with browser.new_page() as page:
        messages, requests = [], []
        page.on("console", lambda message: messages.append(message.text))
        page.on("pageerror", lambda error: messages.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        yield page
        assert messages == []
        assert {url for url in requests if not url.startswith("data:")} == {address}


def listed(page):
    return page.locator(".gates tbody tr:visible a").all_inner_texts()


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def test_the_filter_narrows_by_words_and_by_result(page):
    everything = listed(page)
    assert (everything[0], len(everything)) == ("min_recall", 5)
    page.get_by_role("searchbox").fill("FLOWERS min_")
    page.keyboard.press("Enter")
    assert listed(page) == ["min_accuracy"]
    page.locator(".filter label", has_text="failed").click()
    assert listed(page) == []
    assert page.get_by_text("No gate matches").is_visible()
    page.get_by_role("searchbox").fill("")
    assert listed(page) == ["min_recall"]
    page.locator(".filter label", has_text="all").click()
    assert listed(page) == everything


def test_failures_are_open_and_a_link_opens_the_rest(page):
    assert page.locator("details[open] h3").all_inner_texts() == ["bayes"]
    page.get_by_role("link", name="max_mae").click()
    assert "max_mae" in page.locator(".gate:target").inner_text()
    assert page.get_by_text("Predicted against actual").is_visible()


def test_names_stay_text_inside_plots_too(page):
    unfold(page)
    assert NAME in page.locator("h3").all_inner_texts()
    assert LABEL in page.locator(".matrix th").all_inner_texts()
    assert LABEL in page.locator(".plot text").all_text_contents()
    assert page.locator(".undrawn").count() == 0


def test_thumbnails_are_real_images(page):
    assert set(page.evaluate("[...document.images].map(image => image.naturalWidth)")) == {8}


def test_plots_follow_light_and_dark_and_print_light(page):
    def colours(**media):
        page.emulate_media(**media)
        return page.evaluate("""[
            getComputedStyle(document.querySelector(".card")).backgroundColor,
            getComputedStyle(document.querySelector(".plot text")).fill,
        ]""")

    light, dark = colours(color_scheme="light"), colours(color_scheme="dark")
    assert light[0] != dark[0]
    assert light[1] != dark[1]
    assert colours(media="print") == light


@pytest.mark.parametrize("width", [360, 768, 1280])
def test_nothing_spills_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    unfold(page)
    spilt = page.evaluate("""[...document.querySelectorAll("html, .card, figure, #gates .scroll")]
        .filter(each => each.scrollWidth > each.clientWidth + 4)
        .map(each => each.textContent.slice(0, 80))""")
    assert spilt == []


def test_printing_unfolds_every_evaluation_and_folds_it_again(page):
    page.evaluate("""addEventListener("beforeprint", () => {
        window.printed = document.querySelectorAll("details[open]").length
    })""")
    page.pdf()
    assert page.evaluate("printed") == 4
    assert page.locator("details[open]").count() == 1


def test_it_reads_without_scripts(browser, address):
    with browser.new_page(java_script_enabled=False) as page:
        page.goto(address)
        assert len(listed(page)) == 5
        assert not page.locator(".filter").is_visible()
