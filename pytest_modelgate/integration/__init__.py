"""Hooks, markers and fixtures: apart from plugin.py and options.py, all that imports pytest."""
