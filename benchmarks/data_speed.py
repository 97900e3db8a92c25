"""The five data gates beside a loop of scipy's ks_2samp, and their growth with the columns.

python benchmarks/data_speed.py
"""

import time
import tracemalloc

import numpy as np
import pandas as pd
from data_gates import red_verdicts
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression


def tables(rows, columns):
    rng = np.random.default_rng(0)
    new, reference = (
        pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x") for _ in range(2)
    )
    first = reference[:2000]
    return new, reference, LogisticRegression().fit(first, first["x0"] > 0)


def seconds(work, *arguments):
    """Processor time, so that neither more cores nor other programs count."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def loop(new, reference):
    return [ks_2samp(new[name], reference[name]) for name in new]


def megabytes(*arguments):
    tracemalloc.start()
    red_verdicts(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main():
    red_verdicts(*tables(2000, 2))  # The imports are not timed.
    given = tables(1_000_000, 50)
    gates, scipy = seconds(red_verdicts, *given), seconds(loop, *given[:2])
    print(f"1,000,000 x 50: gates {gates:.1f} s, ks_2samp {scipy:.1f} s, ratio {gates / scipy:.2f}")
    for columns in (250, 500, 1000, 2000):
        given = tables(10_000, columns)
        each = 1000 * seconds(red_verdicts, *given) / columns
        print(
            f"10,000 x {columns:,}: {each:.2f} ms and {megabytes(*given) / columns:.3f} MB a column"
        )


if __name__ == "__main__":
    main()
