"""Which of the libraries' code can be cached: that whose result depends only on its arguments."""

import functools
import re
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import sklearn

# The parts of scikit-learn whose fits may be reused. The tests fit every estimator in them.
# fmt: off
PACKAGES = frozenset({
    "calibration", "cluster", "compose", "cross_decomposition", "decomposition",
    "discriminant_analysis", "dummy", "ensemble", "feature_extraction", "feature_selection",
    "gaussian_process", "impute", "isotonic", "kernel_approximation", "kernel_ridge",
    "linear_model", "mixture", "model_selection", "multiclass", "multioutput", "naive_bayes",
    "neighbors", "neural_network", "pipeline", "preprocessing", "random_projection", "svm", "tree",
})
# fmt: on
BOOSTERS = ("lightgbm", "xgboost")
# The boosters' parameters that name a file, other machines or an earlier model.
_OUTSIDE = re.compile(
    r"(.*__)?(.*file.*|fs|forced_splits|config|.*_model|model_in.*|machine.*|mlist|nodes|workers)"
)
_DEVICE = re.compile(r"(.*__)?device(_type)?")
_FUNCTIONS = ("sklearn.feature_selection._univariate_selection", "sklearn.metrics.pairwise")
_OUTSIDE_FITS = re.compile(r"\.(externals|_?test|conftest|estimator_checks)")
_NUMERICS = frozenset(
    {"numpy", "numpy.linalg", "numpy.random", "scipy.linalg", "scipy.optimize", "scipy.special"}
    | {"scipy.sparse", "scipy.sparse.linalg"}
)
_SCALAR_TYPES = (bool, int, float, str, object)
_DEPENDENCIES = frozenset(
    {"sklearn", "numpy", "scipy", "joblib", "threadpoolctl", "narwhals", "cloudpickle", "uarray"}
    | {"rich"}  # Where it is installed, scikit-learn imports it for progress bars.
)


def is_listed_class(kind: type) -> bool:
    root, package, *_ = [*kind.__module__.split("."), ""]
    is_exact = getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind
    is_estimator = root in BOOSTERS and package == "sklearn" and hasattr(kind, "fit")
    return is_exact and (is_estimator or (root == "sklearn" and package in PACKAGES))


def is_booster(value: object) -> bool:
    return type(value).__module__.partition(".")[0] in BOOSTERS


def reads_outside(estimator: Any) -> bool:
    """Whether a listed estimator is set to use files, callbacks or a GPU."""
    state = vars(estimator)
    searched = state.get("param_grid") or state.get("param_distributions") or []
    grids = searched if isinstance(searched, list | tuple) else [searched]
    return (
        state.get("input", "content") != "content"
        or state.get("memory") is not None
        or bool(state.get("_skl_callbacks"))
        or any(map(names_outside, [state, state.get("kwargs")] if is_booster(estimator) else grids))
    )


def names_outside(params: object) -> bool:
    """Whether these parameters send a booster to a file, or to a GPU, whose sums may vary."""
    return isinstance(params, Mapping) and any(
        value is not None
        and (_OUTSIDE.fullmatch(str(name)) or (_DEVICE.fullmatch(str(name)) and value != "cpu"))
        for name, value in params.items()
    )


def listed_name(value: Any) -> str | None:
    """The name of a function or type that may be a parameter of a reusable fit."""
    if isinstance(value, np.ufunc):
        is_listed = getattr(np, value.__name__, None) is value
    elif isinstance(value, type):
        is_listed = value in _SCALAR_TYPES or getattr(np, value.__name__, None) is value
    elif isinstance(value, types.FunctionType):
        is_listed = value.__module__ in _FUNCTIONS and not _is_foreign(value)
    else:
        is_listed = value is np.mean or value is np.median
    return f"{value.__module__}.{value.__name__}" if is_listed else None


def is_untouched(kind: type) -> bool:
    return not any(_is_foreign(value) for base in kind.__mro__ for value in vars(base).values())


# Objects that have been checked, held so that their ids stay theirs.
_checked: dict[int, object] = {}


def is_unpatched() -> bool:
    """Whether no function, class or method anywhere in scikit-learn has been replaced.

    An estimator calls other estimators and helpers, so all of scikit-learn is checked, along with
    the NumPy and SciPy namespaces that it uses.
    """
    if "dev" in sklearn.__version__:
        return False
    for value in _everything():
        if id(value) not in _checked:
            if _is_foreign(value):
                return False
            _checked[id(value)] = value
    return True


def _everything() -> Iterator[object]:
    for name, module in list(sys.modules.items()):
        if name in _NUMERICS or (name.startswith("sklearn.") and not _OUTSIDE_FITS.search(name)):
            for value in list(vars(module).values()):
                if callable(value):
                    yield value
                    if isinstance(value, type) and value.__module__ == name:
                        yield from vars(value).values()


def _is_foreign(value: object) -> bool:
    match value:
        case types.FunctionType():
            # A wrapper can borrow a name, but not the globals of the module that it was written in.
            return not is_trusted(value.__globals__.get("__name__", ""))
        case types.MethodType() | staticmethod() | classmethod():
            return _is_foreign(value.__func__)
        case property():
            return _is_foreign(value.fget)
        case functools.partial() | functools.partialmethod():
            return _is_foreign(value.func)
        case type():
            return not is_trusted(value.__module__)
    if not callable(value):
        return False
    wrapped = getattr(value, "__dict__", {}).get("__wrapped__")
    return not is_trusted(type(value).__module__) or _is_foreign(wrapped)


def is_trusted(module: object) -> bool:
    root = str(module).partition(".")[0]
    if root in _DEPENDENCIES or root.startswith(("_cython_", "_cyutility", "namedtuple_", "_loss")):
        return True
    return root in sys.stdlib_module_names and root != "unittest"
