"""Where the plugin keeps its state in a pytest run."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_modelgate.integration.collected_tests import CollectedTests
    from pytest_modelgate.integration.runtest_plugin import RuntestPlugin
    from pytest_modelgate.integration.session_plugin import SessionPlugin

# In the config's stash, once they are needed.
RUNTEST_PLUGIN: pytest.StashKey[RuntestPlugin] = pytest.StashKey()
SESSION_PLUGIN: pytest.StashKey[SessionPlugin] = pytest.StashKey()
COLLECTED_TESTS: pytest.StashKey[CollectedTests] = pytest.StashKey()

# Results travel on an attribute of pytest's reports, because xdist does not pass on a stash.
REPORT_ATTRIBUTE = "modelgate"
