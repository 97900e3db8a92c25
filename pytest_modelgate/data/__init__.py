"""What the user passes, checked and lined up: X, y, settings and folds."""
