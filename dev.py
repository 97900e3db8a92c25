"""Sets up .venv with all that the project needs, then runs one of its tasks.

Usage: python3.15 dev.py {examples,test,test-deep-learning,benchmarks} [arguments for the task]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"
EVERYTHING = [
    ["-e", ".[dask,html]", "--group", "dev", "scikit-learn>=1.10"],
    # Its helper package would hold scikit-learn back from the latest release, and works with it.
    ["--no-deps", "imbalanced-learn", "sklearn-compat"],
]
# Task: (what to install, what to run).
TASKS = {
    "examples": ([["-e", "."]], ["-m", "pytest", "examples"]),
    "test": (EVERYTHING, ["-m", "pytest", "-n", "auto", "--dist", "worksteal"]),
    # Apart from the others, because torch and the pretrained models take gigabytes.
    "test-deep-learning": (
        [*EVERYTHING, ["--group", "deep-learning"]],
        ["-m", "pytest", "tests/deep_learning", "tests/docs", "-k", "deep_learning or any-model"],
    ),
    "benchmarks": (EVERYTHING, ["benchmarks/speed.py"]),
}


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    packages, command = TASKS[sys.argv[1]]
    if not ENVIRONMENT.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    installs = [["-m", "pip", "install", "--quiet", "--no-warn-conflicts", *p] for p in packages]
    for step in (*installs, [*command, *sys.argv[2:]]):
        if code := subprocess.call([PYTHON, *step], cwd=ROOT):
            sys.exit(code)


if __name__ == "__main__":
    main()
