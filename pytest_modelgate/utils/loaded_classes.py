"""Asking whether something is of a class, without importing a module that is slow to load."""

import sys


def is_instance(value: object, module: str, name: str) -> bool:
    """Whoever has an instance has imported its module."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def is_selector(value: object) -> bool:
    return is_instance(value, "sklearn.feature_selection", "SelectorMixin")


def is_calibrated(value: object) -> bool:
    return is_instance(value, "sklearn.calibration", "CalibratedClassifierCV")
