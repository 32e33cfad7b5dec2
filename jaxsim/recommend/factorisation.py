"""Matrix factorisation of clicks."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

from jaxsim.core.pytree import PyTree, field
from jaxsim.envs.recogym import RecoGym
from jaxsim.recommend.histories import Histories, tally
from jaxsim.recommend.policies import ByLastView

_START_SPREAD, _SCORES_AT_ONCE = 0.1, 2**22
_SEARCH = {"maxiter": 100, "maxcor": 4, "ftol": 1e-6}


class BanditMF(PyTree):
    """Shows the ad with the highest click logit: its bias, plus the dot product of its embedding
    and that of the user's last view. `penalty` is the strength of the ridge on all of them."""

    embed_dim: int = field(default=5, low=1, high=1024)
    penalty: float = field(default=4.0, low=1e-6)
    seed: int = field(default=0, low=0)  # of the starting embeddings

    def fit(self, env: RecoGym, logs: pd.DataFrame) -> ByLastView:
        """The agent that these logs give."""
        seen = Histories(env, logs)
        seen.require_ads("BanditMF")
        views, view = np.unique(seen.last_view[seen.context], return_inverse=True)
        actions, action = np.unique(seen.action, return_inverse=True)
        of_views, of_actions = self._embed(*tally(view, action, seen.click))

        # After a view that came before no ad, only the biases have anything to say.
        ads = np.full(seen.products + 1, actions[of_actions[:, -1].argmax()])
        block = max(1, _SCORES_AT_ONCE // len(actions))
        for start in range(0, len(views), block):
            scores = of_views[start : start + block] @ of_actions.T
            ads[views[start : start + block]] = actions[scores.argmax(axis=1)]
        return ByLastView(ads=jnp.int32(ads))

    def _embed(
        self, view: np.ndarray, action: np.ndarray, shows: np.ndarray, clicks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The embeddings of views, each ending in 1, and of actions, each ending in its bias."""
        shape = view.max() + 1, action.max() + 1
        boundary = shape[0] * self.embed_dim
        base = special.logit((clicks.sum() + 1) / (shows.sum() + 2))

        def unpack(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            of_views = np.c_[weights[:boundary].reshape(shape[0], -1), np.ones(shape[0])]
            return of_views, weights[boundary:].reshape(shape[1], -1)

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            of_views, of_actions = unpack(weights)
            scores = base + np.einsum("nd,nd->n", of_views[view], of_actions[action])
            errors = sparse.coo_array(
                (shows * special.expit(scores) - clicks, (view, action)), shape
            )
            gradient = np.append(errors @ of_actions[:, :-1], errors.T @ of_views)
            value = shows @ np.logaddexp(0, scores) - clicks @ scores
            return value + self.penalty / 2 * weights @ weights, gradient + self.penalty * weights

        size = boundary + shape[1] * (self.embed_dim + 1)
        start = np.random.default_rng(self.seed).normal(0, _START_SPREAD, size)
        return unpack(
            optimize.minimize(objective, start, method="L-BFGS-B", jac=True, options=_SEARCH).x
        )
