"""The run as one HTML file that needs no network and no server."""

from pytest_modelgate.reports.html import number_lines, page_structure, panel_selection
from pytest_modelgate.reports.html.templating import templates
from pytest_modelgate.results import Run


def render(run: Run) -> str:
    page = templates.get_template("page.html")
    return page.render(
        run=run, outline=page_structure.of(run), panels=panel_selection, strips=number_lines
    )
