"""Recommenders whose scores are linear in the user's view shares."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy import optimize, sparse, special
from scipy.sparse import linalg

from jaxsim.core.pytree import PyTree, field
from jaxsim.envs.recogym import RecoGym
from jaxsim.recommend.histories import Histories, tally
from jaxsim.recommend.policies import LinearPolicy

MODELLED_PRODUCTS, _MOST_MODELLED = 1000, 10_000
CLICK_PENALTY = 4.0
# Weights that many products share have more data behind them, and so get a wider prior.
_SAME_PRODUCT_SCALE, _CONSTANT_SCALE = 3.0, 20.0


class Features:
    """The M most viewed products have a slot each, and a last slot stands for all the others.

    A table [M + 1, M + 1] takes a context's `shares`, which end in a constant, to each slot's
    score. Each entry is a weight of its own, plus one for its row, plus one for the diagonal,
    where the ad is for the viewed product. `spread` is that map, from weights to the flat table.
    """

    def __init__(self, seen: Histories, modelled: int) -> None:
        self.products = np.sort(np.argsort(-seen.popularity, kind="stable")[:modelled])
        self.slots = size = len(self.products) + 1
        slot_of = np.full(seen.products, size - 1)
        slot_of[self.products] = np.arange(size - 1)
        self.context, self.slot = seen.context, slot_of[seen.action]  # of each ad

        totals = np.maximum(seen.counts.sum(axis=1), 1)
        shares = sparse.diags_array(1 / totals) @ seen.counts[:, self.products]
        self.shares = sparse.hstack([shares, np.ones((seen.contexts, 1))], format="csr")

        is_share = np.arange(size) < size - 1
        by_row = sparse.diags_array(np.where(is_share, 1, _CONSTANT_SCALE))
        diagonal = sparse.diags_array(is_share * _SAME_PRODUCT_SCALE).reshape(-1, 1)
        parts = [sparse.eye_array(size**2), sparse.kron(by_row, np.ones((size, 1))), diagonal]
        self.spread = sparse.hstack(parts, format="csr")

    def table(self, weights: np.ndarray) -> np.ndarray:
        return (self.spread @ weights).reshape(self.slots, self.slots)

    def design(self, contexts: np.ndarray, slots: np.ndarray) -> sparse.csr_array:
        """The map from a flat table to the score of each (context, slot) pair."""
        rows = self.shares[contexts]
        entries = rows.indices * self.slots + np.repeat(slots, np.diff(rows.indptr))
        shape = len(contexts), self.slots**2
        return sparse.csr_array((rows.data, entries, rows.indptr), shape=shape)

    def scores(self, table: np.ndarray, ads: np.ndarray) -> np.ndarray:
        return self.design(self.context[ads], self.slot[ads]) @ table.ravel()

    def policy(self, seen: Histories, table: np.ndarray, greedy: bool) -> LinearPolicy:
        return LinearPolicy(
            num_products=seen.products,
            products=jnp.int32(self.products),
            weights=jnp.float32(table[:, :-1]),
            greedy=greedy,
        )


Curvature = Callable[[np.ndarray], np.ndarray]
Loss = Callable[[np.ndarray], tuple[float, np.ndarray, Curvature]]


def _minimise(loss: Loss, size: int, penalty: float) -> tuple[np.ndarray, Curvature]:
    """Newton's method on a convex loss plus a ridge. Also returns the product with the Hessian.

    `loss(weights)` returns its value, its gradient, and the product with its Hessian there.
    """
    last: list = [None, None]

    def at(weights: np.ndarray) -> tuple[float, np.ndarray, Curvature]:
        if last[0] is None or not np.array_equal(last[0], weights):
            last[:] = weights.copy(), loss(weights)
        return last[1]

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient, _ = at(weights)
        return value + penalty / 2 * weights @ weights, gradient + penalty * weights

    def curvature(weights: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return at(weights)[2](direction) + penalty * direction

    options = {"gtol": 1e-3 * penalty}
    best = optimize.minimize(
        objective, np.zeros(size), method="trust-ncg", jac=True, hessp=curvature, options=options
    ).x
    return best, lambda direction: curvature(best, direction)


class ClickModel:
    """A logistic regression of clicks, fitted to the ads that `ads` picks out."""

    def __init__(
        self, seen: Histories, features: Features, ads: np.ndarray | slice, penalty: float
    ) -> None:
        contexts, slots, shows, clicks = tally(
            seen.context[ads], features.slot[ads], seen.click[ads]
        )
        design = features.design(contexts, slots) @ features.spread
        # Weights that no ad touches stay at zero, and in a large catalogue they are nearly all.
        self._touched = np.flatnonzero(np.bincount(design.indices, minlength=design.shape[1]))
        design = design[:, self._touched]
        base = special.logit((clicks.sum() + 1) / (shows.sum() + 2))

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray, Curvature]:
            scores = base + design @ weights
            chances = special.expit(scores)
            value = shows @ np.logaddexp(0, scores) - clicks @ scores
            variances = shows * chances * (1 - chances)
            gradient = design.T @ (shows * chances - clicks)
            return value, gradient, lambda direction: design.T @ (variances * (design @ direction))

        self._features, weights = features, np.zeros(features.spread.shape[1])
        weights[self._touched], self._curvature = _minimise(loss, len(self._touched), penalty)
        self.table = features.table(weights)
        self.table[-1] += base

    def sensitivity(self, table_gradient: np.ndarray) -> np.ndarray:
        """For a figure with this gradient in `table`: a table whose score for an ad is how far
        the figure would move if that ad had one more click."""
        size, weights = len(self._touched), np.zeros(self._features.spread.shape[1])
        gradient = (self._features.spread.T @ table_gradient.ravel())[self._touched]
        hessian = linalg.LinearOperator((size, size), self._curvature, dtype=float)
        weights[self._touched] = linalg.cg(hessian, gradient, rtol=1e-3)[0]
        return self._features.table(weights)


class _Linear(PyTree):
    penalty: float = field(default=CLICK_PENALTY, low=1e-6)
    max_products: int = field(default=MODELLED_PRODUCTS, low=1, high=_MOST_MODELLED)

    def _read(self, env: RecoGym, logs: pd.DataFrame) -> tuple[Histories, Features]:
        seen = Histories(env, logs)
        seen.require_ads(type(self).__name__)
        return seen, Features(seen, self.max_products)


class LogisticRegression(_Linear):
    """Models clicks from view shares, the ad and their outer product, and shows the best ad.

    `penalty` is the strength of the ridge. Only the `max_products` most viewed are considered.
    """

    def fit(self, env: RecoGym, logs: pd.DataFrame) -> LinearPolicy:
        """The agent that these logs give."""
        seen, features = self._read(env, logs)
        model = ClickModel(seen, features, slice(None), self.penalty)
        return features.policy(seen, model.table, greedy=True)


class IPSPolicy(_Linear):
    """A softmax from view shares to ads, fitted to the clicked ads with weights 1 / ps.

    It shows its likeliest ad, or draws one unless `greedy`. The rest is as `LogisticRegression`.
    """

    greedy: bool = True

    def fit(self, env: RecoGym, logs: pd.DataFrame) -> LinearPolicy:
        """The agent that these logs give."""
        seen, features = self._read(env, logs)
        clicked = (seen.click == 1) & (features.slot < features.slots - 1)
        shares, importance = features.shares[seen.context[clicked]], 1 / seen.ps[clicked, None]
        # The weights sum to their effective sample size, which the ridge is then set against.
        importance *= importance.sum() / max((importance**2).sum(), 1)
        chosen = np.arange(len(importance)), features.slot[clicked]

        def pull_back(by_score: np.ndarray) -> np.ndarray:
            table = np.pad(shares.T @ (importance * by_score), ((0, 0), (0, 1)))
            return features.spread.T @ table.ravel()

        def scores(weights: np.ndarray) -> np.ndarray:
            return shares @ features.table(weights)[:, :-1]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray, Curvature]:
            logs = special.log_softmax(scores(weights), axis=1)
            chances, errors = np.exp(logs), np.exp(logs)
            errors[chosen] -= 1

            def curvature(direction: np.ndarray) -> np.ndarray:
                change = chances * scores(direction)
                return pull_back(change - chances * change.sum(axis=1, keepdims=True))

            return -importance[:, 0] @ logs[chosen], pull_back(errors), curvature

        weights, _ = _minimise(loss, features.spread.shape[1], self.penalty)
        return features.policy(seen, features.table(weights), self.greedy)
