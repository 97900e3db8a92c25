"""Four gates on five folds, beside the other ways to check the same."""

import subprocess
import venv
from importlib.metadata import packages_distributions, version

import joblib
from tabulate import tabulate
from timing import FIRST_RUN, GATED, HERE, Cost, Run, compile_to_bytecode, measure

SKORE = HERE.parent / ".venv-skore"
BOOSTERS = ("adult_lightgbm", "adult_xgboost")
WORKS = ("pima", "adult", "mnist", *BOOSTERS, "adult_torch")
# Those that have a quick run, and so a repeat of skore's.
QUICK = ("adult", *BOOSTERS)
# How often the runs that count are repeated. Short ones need more to show a few percent.
REPEATS, REPEATS_OF_PIMA, REPEATS_OF_RERUNS = 1, 9, 3
FIRST, RERUN, FEWER_FOLDS, LOADING = "first run", "rerun", "quick run", "imports and data alone"


def _skore_python():
    python = SKORE / "bin" / "python"
    if not SKORE.exists():
        venv.create(SKORE, with_pip=True)
    shared = ["scikit-learn", "pytest", "lightgbm", *packages_distributions()["xgboost"]]
    same = [f"{name}=={version(name)}" for name in shared]
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-U", "skore", *same], check=True)
    compile_to_bytecode(SKORE)
    show = "from importlib.metadata import version; print('skore', version('skore'))"
    subprocess.run([python, "-c", show], check=True)
    return python


def _ways(peer, suite, work, **python):
    cores = joblib.cpu_count()
    ways = {"one core": (1, "loky"), "processes": (cores, "loky"), "threads": (cores, "threading")}
    variables = {
        way: {"JOBS": str(jobs), "BACKEND": backend, "ONE_THREAD": "1"}
        for way, (jobs, backend) in ways.items()
    }
    if work in BOOSTERS:
        variables["the booster's threads"] = {"JOBS": "1", "BACKEND": "loky"}
    return {
        f"{peer}, {way}": Run(suite, (), each | {"WORK": work}, **python)
        for way, each in variables.items()
    }


def _own_runs(work):
    variables = {"WORK": work} | ({"CACHE_KEY": "v1"} if work == "adult_torch" else {})
    runs = {
        FIRST: Run("gates.py", FIRST_RUN, variables),
        RERUN: Run("gates.py", GATED, variables),
        LOADING: Run("loads_data.py", (), variables),
    }
    if work in QUICK:
        options = (*FIRST_RUN, "--modelgate-quick", "-o", "cache_dir=.quick")
        runs[FEWER_FOLDS] = Run("gates.py", options, variables)
    return runs


def _fastest(names, costs):
    return min(names, key=lambda name: costs[name].seconds)


def compare(work, skore):
    """Each peer is tried in every way, and then its fastest is repeated beside the plugin."""
    own, peers = _own_runs(work), {}
    if work != "adult_torch":
        peers["hand-tuned"] = _ways("hand-tuned", "hand_tuned.py", work)
        peers["skore"] = _ways("skore", "skore_report.py", work, python=skore)
    runs = own | {name: run for ways in peers.values() for name, run in ways.items()}
    costs = measure(runs, 1)
    again = [(name, runs[name]) for name in own]
    again += [
        (name := _fastest(ways, costs), runs[name])
        for peer, ways in peers.items()
        if peer != "skore" or work in QUICK
    ]
    if work in (*BOOSTERS, "adult_torch"):
        again += [(name, runs[name]) for name in (RERUN, LOADING)] * REPEATS_OF_RERUNS
    numbered = {(at, name): run for at, (name, run) in enumerate(again)}
    repeats = REPEATS_OF_PIMA if work == "pima" else REPEATS
    for (_, name), cost in measure(numbered, repeats).items():
        costs[name] = Cost(*map(min, cost, costs[name], strict=True))
    rows = [(name, cost.seconds, round(cost.megabytes)) for name, cost in costs.items()]
    print(tabulate(rows, [work, "seconds", "peak MB"], floatfmt=".2f"), end="\n\n", flush=True)
    seconds = {name: cost.seconds for name, cost in costs.items()}
    return seconds | {peer: seconds[_fastest(ways, costs)] for peer, ways in peers.items()}


def _table(results, ours, ratios):
    """Of the works that have all these runs. Each ratio is a pair of them."""
    needed = {name for pair in ratios for name in pair}
    rows = [
        [work, seconds[ours], *(seconds[one] / seconds[other] for one, other in ratios)]
        for work, seconds in results.items()
        if needed <= seconds.keys()
    ]
    headers = ["", f"{ours}, seconds", *(f"{one} / {other}" for one, other in ratios)]
    print(tabulate(rows, headers, floatfmt=".2f"), end="\n\n")


def main(*works):
    skore = _skore_python()
    results = {work: compare(work, skore) for work in works or WORKS}
    _table(results, FIRST, [("hand-tuned", FIRST), ("skore", FIRST)])
    _table(results, RERUN, [(RERUN, LOADING)])
    _table(results, FEWER_FOLDS, [("skore", FEWER_FOLDS)])
