"""Recommenders that count. Each one's `fit(env, logs)` returns an agent."""

import jax.numpy as jnp
import numpy as np
import pandas as pd

from jaxsim.core.pytree import PyTree
from jaxsim.envs.recogym import RecoGym
from jaxsim.recommend.histories import Histories, tally
from jaxsim.recommend.policies import ByLastView, Proportional

_UNTRIED_RATE = 0.5  # (0 + 1) / (0 + 2)


class Popularity(PyTree):
    """Draws products in proportion to all the views in the logs, or uniformly if there are none."""

    def fit(self, env: RecoGym, logs: pd.DataFrame) -> Proportional:
        """The agent that these logs give."""
        views = Histories(env, logs).popularity
        counts = views if views.any() else np.ones_like(views)
        return Proportional(bounds=jnp.int32(np.cumsum(np.append(0, counts))))


class OrganicCount(PyTree):
    """Shows the product most often viewed in the same run as the user's last view.

    After a product that the logs never saw viewed, it shows the most viewed one.
    """

    def fit(self, env: RecoGym, logs: pd.DataFrame) -> ByLastView:
        """The agent that these logs give."""
        seen = Histories(env, logs)
        together = (seen.runs.T @ seen.runs).tocoo()
        ads = np.full(seen.products + 1, seen.popularity.argmax())
        rows, best = _best_in_each_row(together.row, together.col, together.data)
        ads[rows] = best
        return ByLastView(ads=jnp.int32(ads))


class BanditCount(PyTree):
    """Shows the ad with the highest (clicks + 1) / (shows + 2) after the user's last view."""

    def fit(self, env: RecoGym, logs: pd.DataFrame) -> ByLastView:
        """The agent that these logs give."""
        seen = Histories(env, logs)
        last_view = seen.last_view[seen.context] % (seen.products + 1)
        rows, actions, shows, clicks = tally(last_view, seen.action, seen.click)

        # A row's tried actions are in order, so they equal their ranks up to its first untried one.
        rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
        untried = np.bincount(rows[actions == rank], minlength=seen.products + 1)
        open_rows = np.flatnonzero(untried < seen.products)
        _, ads = _best_in_each_row(
            np.append(rows, open_rows),
            np.append(actions, untried[open_rows]),
            np.append((clicks + 1) / (shows + 2), np.full(len(open_rows), _UNTRIED_RATE)),
        )
        return ByLastView(ads=jnp.int32(ads))


def _best_in_each_row(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have entries, and the first column of the largest value in each."""
    order = np.lexsort((columns, -values, rows))
    filled, first = np.unique(rows[order], return_index=True)
    return filled, columns[order[first]]
