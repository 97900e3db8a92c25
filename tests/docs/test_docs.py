"""The manual's code runs, its output is real, and its links lead somewhere."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def anchors(path):
    headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(source, id=f"{page}-{number}")
        for page in PAGES
        for number, source in enumerate(blocks(page, "python"), 1)
    ],
)
def test_each_block_of_python_is_a_suite_that_passes(run, source):
    heavy = re.findall(r"^(?:from|import) (torch|transformers|statsmodels)", source, re.MULTILINE)
    if not all(map(find_spec, heavy)):
        pytest.skip(f"needs {heavy[0]}: python3.15 dev.py test-deep-learning")
    is_apart = bool(heavy or re.search("dask|lightgbm", source))
    outcome = run("--modelgate-update", source=source, subprocess=is_apart)
    assert outcome.result.ret == 0
    assert outcome.evaluations


def test_the_readme_shows_the_real_output_of_its_example(run):
    (source,), (red,) = blocks("README.md", "python"), blocks("README.md", "text")
    run("--modelgate-update", source=source).assert_passed()
    outcome = run(source=source.replace(", X, y)", ", X.assign(bmi=0), y)")).assert_missed()
    assert red in outcome.text
    assert outcome.results == ["passed", "failed"]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)(.+?)\)", PAGES[page]):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if "/" in page and f"({page})" not in PAGES["README.md"]] == []
