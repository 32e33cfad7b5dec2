"""What the tests compare with: loops over a log's rows, and agents written as for RecoGym."""

import numpy as np

from jaxsim.recommend.classic import Agent


def ads_with_history(logs, products=10):
    """For each ad: its row, the user's view counts so far, and their last view."""
    user = None
    for row in logs.itertuples():
        if row.u != user:
            user, counts, last = row.u, np.zeros(products), -1
        if row.z == "organic":
            counts[row.v] += 1
            last = row.v
        else:
            yield row, counts.copy(), last


class ShowsLastView(Agent):
    def act(self, observation, reward, done):
        for view in observation.sessions():
            self.last = view["v"]
        return {**super().act(observation, reward, done), "a": np.int16(self.last), "ps": 1.0}


class PopularityAgent(Agent):
    def __init__(self, config):
        super().__init__(config)
        self.views, self.generator = np.zeros(config.num_products), np.random.default_rng(0)

    def train(self, observation, action, reward, done):
        if observation:
            for view in observation.sessions():
                self.views[view["v"]] += 1

    def act(self, observation, reward, done):
        shares = self.views / self.views.sum()
        action = np.searchsorted(shares.cumsum(), self.generator.random())
        return {**super().act(observation, reward, done), "a": action, "ps": shares[action]}
