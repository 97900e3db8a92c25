"""Fitting clones of a model: once, in parallel, and not again on the next run."""
