"""Times the plugin beside other ways to do the same work, and prints ratios and peak memory.

python benchmarks/speed.py [peers [work ...] | overheads | predictions | features | quick_verdicts]
"""

import importlib
import sys

import public_data
from timing import compile_to_bytecode

PARTS = ("peers", "overheads", "predictions", "features", "quick_verdicts")

if __name__ == "__main__":
    asked, arguments = sys.argv[1:2], sys.argv[2:]
    if not set(asked) <= set(PARTS):
        sys.exit(__doc__)
    public_data.folder()
    compile_to_bytecode(sys.prefix)
    for part in asked or PARTS:
        importlib.import_module(part).main(*arguments)
