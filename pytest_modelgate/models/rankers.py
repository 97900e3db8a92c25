"""The adapter for models that learn from queries, such as LGBMRanker and XGBRanker."""

from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from pytest_modelgate.data.containers import is_from, take
from pytest_modelgate.data.queries import NEEDS_QUERIES
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.models.adapter import Adapter, Capabilities
from pytest_modelgate.models.fit_params import fit_keywords, last_step_prefix
from pytest_modelgate.models.fold_params import for_rows
from pytest_modelgate.models.introspection import last_step
from pytest_modelgate.models.scikit_learn import library_capabilities
from pytest_modelgate.utils.typing import Array


def query_keyword(model: Any) -> str | None:
    """The parameter by which a ranker's `fit` takes its queries."""
    last = last_step(model)
    if not any(kind.__name__.endswith("Ranker") for kind in type(last).__mro__):
        return None
    return next((name for name in ("qid", "group") if has_fit_parameter(last, name)), None)


class RankerAdapter(Adapter):
    @staticmethod
    def accepts(model: Any) -> bool:
        return query_keyword(model) is not None

    def capabilities(self) -> Capabilities:
        return library_capabilities(self.model)

    def fit(
        self,
        X: Any,
        y: Any,
        weight: Array | None = None,
        groups: Array | None = None,
        /,
        **params: Any,
    ) -> Any:
        if groups is None:
            raise GateUsageError(NEEDS_QUERIES)
        # Both libraries need the rows of a query to be adjacent.
        order = np.argsort(groups, kind="stable")
        _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
        if weight is not None:
            # XGBoost weighs queries, and LightGBM weighs rows.
            weight = weight[firsts if is_from("xgboost", last_step(self.model)) else order]
        params = for_rows(params, X, order)
        keyword = query_keyword(self.model)
        queries = {
            f"{last_step_prefix(self.model)}{keyword}": groups[order] if keyword == "qid" else sizes
        }
        self.model.fit(
            take(X, order),
            take(y, order),
            **fit_keywords(self.model, weight, None),
            **queries,
            **params,
        )
        return self.model
