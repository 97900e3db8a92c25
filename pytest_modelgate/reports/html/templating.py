"""The templates, in which whatever is not marked as markup is escaped."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pytest_modelgate.reports.failure_message import commands_of
from pytest_modelgate.reports.table_cells import (
    change_of,
    ranked_by,
    ranked_score,
    remarks,
    score_cell,
    standing,
)
from pytest_modelgate.utils.formatting import counted, difference, number, printable


def _readable(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def _amount(count: float) -> str:
    """Weights and repeats can make a count a fraction."""
    return f"{count:,.0f}" if count >= 100 or count == round(count) else f"{count:.3g}"


def _breakable(name: object) -> Markup:
    """A long name wraps between its words, and not within one."""
    return Markup("<wbr>").join(re.split(r"(?<=[^\W_][_/])(?=\w{2})", printable(str(name))))


def _percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if 0 < share < 0.001 or 0.999 < share < 1 - 1e-12:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def _score(scored: Any) -> str:
    return score_cell(scored).replace("+/-", "±")


def _relation(required: str) -> str:
    return required.replace(">=", "≥").replace("<=", "≤")


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_readable,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters |= {
    "amount": _amount,
    "breakable": _breakable,
    "change": change_of,
    "commands": commands_of,
    "ranked_by": ranked_by,
    "difference": difference,
    "ranked_score": ranked_score,
    "standing": standing,
    "counted": counted,
    "number": number,
    "percent": _percent,
    "relation": _relation,
    "remarks": remarks,
    "score": _score,
}


def fragment(name: str, **values: Any) -> Markup:
    return Markup(templates.get_template(f"{name}.html").render(values))
