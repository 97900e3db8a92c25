"""Where the relevant results of each query stand, and the ranking metrics that follow from it.

Results that tie are scored as the mean over all their orders, so a constant is a random order.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from pytest_modelgate.utils.typing import Array


@dataclass(frozen=True, eq=False)
class RankedLists:
    # For each query: the number of results.
    length: Array
    # For each relevant document, in order of query and then of place: its query, its grade, the
    # first place of its tie (from 0), and the size of that tie. One that was not returned has the
    # place after the last.
    query: Array
    gain: Array
    place: Array
    tied: Array
    # If the lists are the top of a larger collection: the number of documents known to be in it.
    collection: int | None = None
    _values: dict[tuple[str, int | None], Array] = field(default_factory=dict, init=False)

    @classmethod
    def from_scores(cls, query: Array, relevance: Array, scores: Array) -> RankedLists:
        """`query` numbers the queries from 0 up. Their rows can be in any order."""
        order = _best_first(query, scores)
        length = np.bincount(query)
        firsts = np.cumsum(length) - length
        scores = scores[order]
        starts_tie = np.ones(len(order) + 1, bool)
        starts_tie[1:-1] = scores[1:] != scores[:-1]
        starts_tie[firsts] = True
        relevant = np.flatnonzero((relevance > 0)[order])
        edges, tie = np.flatnonzero(starts_tie), np.cumsum(starts_tie)[relevant]
        rows, start = order[relevant], edges[tie - 1]
        own = query[rows]
        return cls(length, own, relevance[rows], start - firsts[own], edges[tie] - start)

    @cached_property
    def relevant(self) -> Array:
        """For each query, the number of relevant documents."""
        return np.bincount(self.query, minlength=len(self.length))

    @cached_property
    def position(self) -> Array:
        """For each relevant document, how many of its query are listed before it."""
        firsts = np.cumsum(self.relevant) - self.relevant
        return np.asarray(np.arange(len(self.query)) - firsts[self.query])

    @cached_property
    def ideal_gain(self) -> Array:
        """The gains of each query, from the highest down."""
        return self.gain[_best_first(self.query, self.gain)] if np.ptp(self.gain) else self.gain

    @property
    def is_returned(self) -> Array:
        return np.asarray(self.place < self.length[self.query])

    @cached_property
    def shuffled(self) -> RankedLists:
        """The same results in a random order."""
        returned, length = self.is_returned, self.length[self.query]
        place, tied = np.where(returned, 0, length), np.where(returned, length, 1)
        return replace(self, place=place, tied=tied)

    @cached_property
    def best_order(self) -> RankedLists:
        """The same results, with the most relevant first."""
        returned = self.is_returned
        gain = self.gain[_best_first(self.query, np.where(returned, self.gain, -1))]
        place = np.where(returned, self.position, self.place)
        return replace(self, gain=gain, place=place, tied=np.ones_like(place))

    @cached_property
    def drawn_at_random(self) -> RankedLists:
        """Lists of the same lengths, from the whole collection."""
        size = max(self.collection or 0, int(self.length.max()))
        return replace(self, place=np.zeros_like(self.place), tied=np.full_like(self.tied, size))

    def values(self, metric: str, k: int | None) -> Array:
        """The metric for each query. It is NaN for a query with nothing relevant."""
        if (metric, k) not in self._values:
            with np.errstate(invalid="ignore", divide="ignore"):
                values = FORMULAS[metric](self, min(k or 2**62, 2**62))
            self._values[metric, k] = np.where(self.relevant > 0, np.clip(values, 0, 1), np.nan)
        return self._values[metric, k]

    def places_in_top(self, k: int) -> Array:
        """For each relevant document, how many places of its tie are in the top k."""
        cut = np.minimum(self.length, k)[self.query]
        return np.asarray(np.clip(cut - self.place, 0, self.tied))

    def total(self, values: Array) -> Array:
        return np.bincount(self.query, values, len(self.length))

    def sum_over_places(self, term: Callable[[Array], Array], count: Array) -> Array:
        """For each relevant document, the sum of `term(rank)` over the first places of its tie."""
        sums = np.concatenate([[0], np.cumsum(term(np.arange(1, self.length.max() + 1)))])
        return np.asarray(sums[self.place + count] - sums[self.place])

    @cached_property
    def ties(self) -> tuple[Array, Array]:
        """For each relevant document: how many relevant ones are before its tie, and in it."""
        starts = (self.position == 0) | (np.diff(self.place, prepend=-1) != 0)
        tie = np.cumsum(starts) - 1
        return self.position[starts][tie], np.bincount(tie)[tie]


def _best_first(query: Array, scores: Array) -> Array:
    """The order by query, then by falling score. This is several times faster than lexsort."""
    order = np.argsort(scores)[::-1]
    bits = len(order).bit_length()
    keys = query[order].astype(np.int64, copy=False) << bits
    keys |= np.arange(len(order))
    keys.sort()
    keys &= (1 << bits) - 1
    return np.asarray(order[keys])


def _discount(rank: Array) -> Array:
    return np.asarray(1 / np.log2(rank + 1))


def _ndcg(lists: RankedLists, k: int) -> Array:
    discounts = lists.sum_over_places(_discount, lists.places_in_top(k)) / lists.tied
    ideal = lists.ideal_gain * _discount(lists.position + 1) * (lists.position < k)
    return np.asarray(lists.total(lists.gain * discounts) / lists.total(ideal))


def _hits(lists: RankedLists, k: int) -> Array:
    return lists.total(lists.places_in_top(k) / lists.tied)


def _average_precision(lists: RankedLists, k: int) -> Array:
    places, (before, together) = lists.places_in_top(k), lists.ties
    # Each earlier place of a tie holds another relevant document with this chance.
    chance = (together - 1) / np.maximum(lists.tied - 1, 1)
    reciprocals = lists.sum_over_places(lambda rank: 1 / rank, places)
    precisions = (before + 1 - chance * (lists.place + 1)) * reciprocals + chance * places
    return np.asarray(lists.total(precisions / lists.tied) / np.minimum(lists.relevant, k))


def _first_hit(lists: RankedLists, k: int, worth: Callable[[Array], Array | int]) -> Array:
    """The expected worth of the rank of the first relevant result."""
    first = np.flatnonzero(lists.position == 0)
    tied, relevant = lists.tied[first], lists.ties[1][first]
    counts = np.clip(tied - relevant + 1, 0, lists.places_in_top(k)[first])
    first, tied, relevant = (np.repeat(each, counts) for each in (first, tied, relevant))
    misses = np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)

    def log_orders(among: Array) -> Array:
        return np.asarray(gammaln(among + 1) - gammaln(among - misses + 1))

    chance = np.exp(log_orders(tied - relevant) - log_orders(tied)) * relevant / (tied - misses)
    expected = chance * worth(lists.place[first] + misses + 1)
    return np.bincount(lists.query[first], expected, len(lists.length))


FORMULAS: dict[str, Callable[[RankedLists, int], Array]] = {
    "ndcg": _ndcg,
    "mrr": lambda lists, k: _first_hit(lists, k, lambda rank: 1 / rank),
    "average_precision": _average_precision,
    "precision": lambda lists, k: _hits(lists, k) / k,
    "recall": lambda lists, k: _hits(lists, k) / lists.relevant,
    "hit_rate": lambda lists, k: _first_hit(lists, k, lambda rank: 1),
}
