"""Telling from its file's source that a test exists on no machine."""

import ast
import re
from pathlib import Path

_PLAIN_BASES = {"object", "TestCase", "unittest.TestCase"}


class DeletedTests:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sources: dict[str, tuple[str, ast.AST] | None] = {}

    def __contains__(self, test: str) -> bool:
        """A missing parameter, an inherited test or a generated one may exist elsewhere."""
        path, _, rest = test.partition("::")
        if not (self._folder / path).exists():
            return True
        if path not in self._sources:
            self._sources[path] = _parsed(self._folder / path)
        if (source := self._sources[path]) is None:
            return False
        text, scope = source
        for name in rest.partition("[")[0].split("::"):
            if not re.search(rf"\b{re.escape(name)}\b", text):
                return True
            classes = [n for n in ast.walk(scope) if isinstance(n, ast.ClassDef) and n.name == name]
            if len(classes) != 1 or not _PLAIN_BASES.issuperset(map(ast.unparse, classes[0].bases)):
                return False
            scope = classes[0]
            text = ast.unparse(scope)
        return False


def _parsed(path: Path) -> tuple[str, ast.AST] | None:
    """None if the source does not show all the names that the module may define."""
    try:
        tree = ast.parse(path.read_bytes())
    except OSError, SyntaxError:
        return None
    text = ast.unparse(tree)
    hides_names = re.search(r"import \*|\b(globals|locals|setattr|exec)\((?<!\.setattr\()", text)
    return None if hides_names or path.suffix != ".py" else (text, tree)
