"""The report in a real browser."""

import shutil

import crowded_suite

# pytester forgets what an inner run imports, and matplotlib cannot be loaded twice.
import matplotlib.backends.backend_svg
import matplotlib.figure  # noqa: F401
import page_scripts
import pytest
from playwright.sync_api import sync_playwright

NAME = "<img src=x> | $a_b$ {{ 1 }} Ωμέγα 模型 </script>"
LABEL = "<b>$x$ 值"
LINKS = ["min_recall per class", "min_silhouette", "twin"]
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
    return {}


@pytest.fixture
def address(written, run, pytester):
    if "plain" not in written:
        options = "--modelgate-report=html:report.html", "-o", "modelgate_show_rows=true"
        run(*options, source=SOURCE).assert_outcomes(passed=2, failed=1)
        written["plain"] = (pytester.path / "report.html").as_uri()
    return written["plain"]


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
    page.evaluate(page_scripts.UNFOLD)


def test_the_filter_narrows_by_words_and_by_result(page):
    everything = listed(page)
    assert (everything[0], len(everything)) == ("min_recall per class", 5)
    page.get_by_role("searchbox").fill("FLOWERS min_")
    page.keyboard.press("Enter")
    assert listed(page) == ["min_accuracy"]
    page.locator(".filter label", has_text="failed").click()
    assert listed(page) == []
    assert page.get_by_text("No gate matches").is_visible()
    page.get_by_role("searchbox").fill("")
    assert listed(page) == ["min_recall per class"]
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
    assert LABEL in page.locator(".matrix th span").all_inner_texts()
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
    assert page.evaluate("printed") == 5
    assert page.locator("details[open]").count() == 1


def test_it_reads_without_scripts(browser, address):
    with browser.new_page(java_script_enabled=False) as page:
        page.goto(address)
        assert len(listed(page)) == 5
        assert not page.locator(".filter").is_visible()


@pytest.fixture(params=[1280, 390])
def viewport(request):
    """A desktop and a phone."""
    return {"width": request.param, "height": 800}


@pytest.fixture
def crowded_address(written, run, pytester, monkeypatch):
    """The report of a suite that has every kind of picture."""
    if "crowded" not in written:
        run("-k", "churn", "--modelgate-update", source=crowded_suite.SOURCE)
        monkeypatch.setenv("HARMED", "1")
        run("--modelgate-report=html:report.html").assert_outcomes(passed=12, failed=12)
        written["crowded"] = (pytester.path / "report.html").as_uri()
    return written["crowded"]


@pytest.fixture
def crowded(browser, viewport, crowded_address):
    with browser.new_page(viewport=viewport) as page:
        page.goto(crowded_address)
        yield page


def is_uncovered(element):
    return element.evaluate(page_scripts.IS_UNCOVERED)


@pytest.mark.parametrize("link", LINKS)
def test_a_link_shows_the_heading_and_back_returns(crowded, link):
    link = crowded.get_by_role("link", name=link, exact=True)
    link.scroll_into_view_if_needed()
    start = crowded.evaluate("scrollY")
    link.click()
    assert crowded.evaluate("scrollY") > start + 300
    assert is_uncovered(crowded.locator("details:is(:target, :has(:target)) h3"))
    assert is_uncovered(crowded.locator(":target h4").first)
    crowded.go_back()
    crowded.wait_for_function("start => scrollY === start", arg=start, timeout=5000)
    assert is_uncovered(link)


def test_a_gate_far_below_its_heading_names_its_model(crowded):
    crowded.get_by_role("link", name="min_recall of class 1").click()
    assert is_uncovered(
        crowded.locator(":target").get_by_text("churn in test_model.py::test_churn")
    )


def test_an_address_opens_at_its_gate(crowded):
    address = crowded.get_by_role("link", name="min_silhouette").evaluate("link => link.href")
    crowded.goto("about:blank")
    crowded.goto(address)
    assert is_uncovered(crowded.get_by_role("heading", name="KMeans"))


def test_keyboard_focus_never_hides_under_the_sticky_heading(crowded):
    links = crowded.locator(".gates a")
    links.last.focus()
    for at in reversed(range(links.count() - 1)):
        # The link is then where the heading would cover it.
        links.nth(at).evaluate("""link => {
            const box = link.closest(".scroll");
            box.scrollTop += link.getBoundingClientRect().top - box.getBoundingClientRect().top - 2;
        }""")
        crowded.keyboard.press("Shift+Tab")
        assert is_uncovered(crowded.locator("a:focus"))


def test_no_text_overlaps_other_text_or_is_cut_off(crowded):
    unfold(crowded)
    assert crowded.locator(".undrawn").count() == 0
    assert crowded.locator(".plot").count() >= 60
    titles = set(crowded.locator("figure h4").all_inner_texts())
    assert titles >= {"fee_rate", "NDCG by k", "Error by horizon", "Width over the range"}
    faults = crowded.evaluate(page_scripts.TEXT_FAULTS)
    assert faults == []


def test_no_label_repeats_along_an_axis(crowded):
    unfold(crowded)
    axes = crowded.evaluate(page_scripts.LABELS_BY_AXIS)
    assert ["0", "0.2", "0.4", "0.6", "0.8", "1.0"] in axes
    assert {str(cluster) for cluster in range(20)} in map(set, axes)
    assert [axis for axis in axes if len(set(axis)) < len(axis)] == []


def test_each_note_on_a_column_has_its_own_line(crowded):
    lines = crowded.locator(".gate.failed", has_text="max_unseen").inner_text().splitlines()
    assert "`balance`: numbers turned to text" in lines


def test_two_sets_of_scores_of_one_size_get_a_section_each(crowded):
    sections = crowded.locator("details", has_text="test_costs")
    assert sections.locator("summary .badge").all_inner_texts() == ["✕ failed", "✓ passed"]


def test_an_axis_fits_the_scores_of_a_weak_ranking(crowded):
    recall = crowded.locator("details", has_text="test_rare_hits").locator(".plot").last
    assert "0.0003" in recall.locator("text").all_text_contents()


def test_a_large_count_is_rounded_only_on_a_phone(crowded, viewport):
    unfold(crowded)
    months = crowded.locator("details", has_text="test_large_counts")
    count = months.locator(".matrix .right").first.inner_text().split()[0]
    assert count == {1280: "1,999", 390: "2.0k"}[viewport["width"]]


def test_long_class_names_are_shown_in_full(crowded):
    intents = crowded.locator(
        "details", has=crowded.get_by_role("heading", name="intents", exact=True)
    )
    for title in ("Confusion matrix", "Errors only", "By class", "Worst rows"):
        shown = intents.locator("figure", has_text=title).inner_text()
        assert "card_payment_fee_charged" in shown
        assert "card_payment_fee_refunded" in shown


def test_a_number_has_a_heading_or_else_a_label(crowded):
    for table, column, label in (
        (".gates", 2, "score"),
        (".gates", 3, "required"),
        (".ranking", 1, "rank"),
    ):
        heading = crowded.locator(f"{table} thead th").nth(column)
        cell = crowded.locator(f"{table} tbody tr").first.locator("th, td").nth(column)
        before = cell.evaluate("cell => getComputedStyle(cell, '::before').content")
        assert heading.text_content().lower() == label
        assert heading.is_visible() != (label in before)


def test_a_bar_reaches_the_best_only_if_the_model_is_within_noise(crowded):
    assert crowded.get_by_text("ranked by mae, lower is better").is_visible()
    rows = crowded.locator(".ranking tbody tr").evaluate_all("""rows => rows.map(row => {
        const x = (selector) => row.querySelector(selector)?.x1.baseVal.value;
        const cells = [0, 1, 4].map(at => row.cells[at].innerText);
        return [...cells, x(".error") <= x(".reference")];
    })""")
    assert rows == [
        ["loose", "1", "best", False],
        ["twin", "1", "best", False],
        ["firm", "3", "within noise of the best", True],
        ["stiff", "4", "behind", False],
    ]


@pytest.fixture(scope="module")
def firefox():
    """Through Selenium, because Playwright drives only its own build of Firefox."""
    path = shutil.which("firefox") or shutil.which("firefox-esr")
    driver_path = shutil.which("geckodriver")
    if path is None or driver_path is None:
        pytest.skip("needs firefox and geckodriver on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = path
    options.add_argument("-headless")
    # A window cannot be as narrow as a phone, but BiDi can set the viewport.
    options.enable_bidi = True
    # The report is a file, so Firefox has no host to look up.
    options.set_preference("network.dns.disabled", True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SE_OFFLINE", "true")
        patch.setenv("SE_AVOID_STATS", "true")
        with webdriver.Firefox(options, webdriver.FirefoxService(driver_path)) as driver:
            yield driver


@pytest.fixture
def in_firefox(firefox, viewport, crowded_address):
    """Opens the crowded report, and gives a function that calls a page script."""
    firefox.get("about:blank")
    firefox.browsing_context.set_viewport(context=firefox.current_window_handle, viewport=viewport)
    firefox.get(crowded_address)
    assert firefox.execute_script("return innerWidth") == viewport["width"]
    return lambda script, *args: firefox.execute_script(f"return ({script})(...arguments)", *args)


@pytest.mark.parametrize("link", LINKS)
def test_firefox_follows_a_link_and_goes_back(firefox, in_firefox, link):
    link = firefox.find_element("link text", link)
    in_firefox("link => link.scrollIntoView({ block: 'center' })", link)
    start = in_firefox("() => scrollY")
    link.click()
    assert in_firefox("() => scrollY") > start + 300
    for heading in ("details:is(:target, :has(:target)) h3", ":target h4"):
        assert in_firefox(page_scripts.IS_UNCOVERED, firefox.find_element("css selector", heading))
    firefox.back()
    wait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait(firefox, 5)
    # Firefox scrolls by fractions of a pixel.
    wait.until(lambda _: abs(in_firefox("() => scrollY") - start) < 1)
    assert in_firefox(page_scripts.IS_UNCOVERED, link)


def test_firefox_shows_no_label_overlapped_cut_off_or_repeated(in_firefox):
    in_firefox(page_scripts.UNFOLD)
    assert in_firefox(page_scripts.TEXT_FAULTS) == []
    axes = in_firefox(page_scripts.LABELS_BY_AXIS)
    assert ["0", "0.2", "0.4", "0.6", "0.8", "1.0"] in axes
    assert [axis for axis in axes if len(set(axis)) < len(axis)] == []
