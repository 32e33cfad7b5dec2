"""What was known of the user at each ad in a log, in sparse form.

That changes only with a run of views, so the ads between two runs share one *context*.
"""

import functools
from typing import Any

import numpy as np
from scipy import sparse

from jaxsim.core.errors import InputError
from jaxsim.envs.recogym.events import NO_PRODUCT
from jaxsim.recommend.checks import to_events
from jaxsim.recommend.stepping import rules_of


class Histories:
    """`context`, `user`, `action`, `click` and `ps` have an entry for each ad."""

    def __init__(self, env: Any, logs: Any) -> None:
        self.products = rules_of(env).num_products
        events = to_events(logs, self.products)
        is_ad, is_view, opens_user = events.is_ad, ~events.is_ad, events.opens_user
        opens_context = opens_user | (is_view & np.roll(is_ad, 1))
        context, user = np.cumsum(opens_context) - 1, np.cumsum(opens_user) - 1

        self.users, self.contexts = int(opens_user.sum()), int(opens_context.sum())
        self.owner = user[opens_context]  # of each context. Users count from 0, with no gaps.
        self.context, self.user = context[is_ad], user[is_ad]
        self.action, self.click = events.product[is_ad], events.click[is_ad].astype(float)
        self.ps = events.ps[is_ad]

        self._view_context, self._viewed = context[is_view], events.product[is_view]
        self.popularity = np.bincount(self._viewed, minlength=self.products)
        ends_run = np.diff(self._view_context, append=self.contexts) != 0
        self.last_view = np.full(self.contexts, NO_PRODUCT, np.int32)  # of each context
        self.last_view[self._view_context[ends_run]] = self._viewed[ends_run]

    def require_ads(self, purpose: str) -> None:
        if not len(self.action):
            raise InputError(
                f"{purpose} needs bandit rows, but the logs have none. Log more users."
            )

    @functools.cached_property
    def runs(self) -> sparse.csr_array:
        """[contexts, P]: the view counts of the run that opens each context."""
        entries = np.ones(len(self._viewed)), (self._view_context, self._viewed)
        return sparse.csr_array(entries, shape=(self.contexts, self.products))

    @functools.cached_property
    def counts(self) -> sparse.csr_array:
        """[contexts, P]: the view counts of all the user's runs so far."""
        # By product and then context, each entry's running total holds until the next entry.
        runs = self.runs.tocsc().tocoo()
        owner = self.owner[runs.row]
        opens = (np.diff(runs.col, prepend=-1) != 0) | (np.diff(owner, prepend=-1) != 0)
        totals = np.cumsum(runs.data)
        totals -= np.maximum.accumulate(np.where(opens, totals - runs.data, 0))
        owners_end = np.cumsum(np.bincount(self.owner))[owner]
        spans = np.where(np.roll(opens, -1), owners_end, np.roll(runs.row, -1)) - runs.row
        rows = np.arange(spans.sum()) + np.repeat(runs.row - (np.cumsum(spans) - spans), spans)
        entries = np.repeat(totals, spans), (rows, np.repeat(runs.col, spans))
        return sparse.csr_array(entries, shape=runs.shape)


def tally(
    rows: np.ndarray, columns: np.ndarray, clicks: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The distinct (row, column) pairs, in order, with how often each was shown and clicked."""
    width = int(columns.max(initial=0)) + 1
    pairs, pair, shows = np.unique(
        rows.astype(np.int64) * width + columns, return_inverse=True, return_counts=True
    )
    return pairs // width, pairs % width, shows, np.bincount(pair, clicks, len(pairs))
