"""The model in plain NumPy, one event at a time. It shares no code with the subject."""

import numpy as np
from scipy.special import expit, softmax


def world(seed, products, dimensions, sigma_mu=3.0, flips=0, normalize=False):
    generator = np.random.RandomState(seed)
    gamma = generator.normal(size=(products, dimensions))
    mu = generator.normal(0, sigma_mu, size=products)
    pairs = [(gamma[i] @ gamma[j], i, j) for i in range(products) for j in range(i)]
    twin = list(range(products))
    for similarity, i, j in sorted(pairs, reverse=True):
        if flips and similarity > 0 and twin[i] == i and twin[j] == j:
            twin[i], twin[j], flips = j, i, flips - 1
    beta = gamma[twin]
    if normalize:
        beta = beta / np.sqrt((beta**2).sum(axis=1, keepdims=True))
    return gamma, mu, beta, mu[twin]


def click_chance(score):
    return expit(5 * expit(2 * expit(0.3 * score) - 2) - 6)


def users(env, count, generator):
    """[count, 3 + P]: each user's ads, clicks, repeated views and view counts, under random ads."""
    gamma, mu, beta, m = world(env.random_seed, env.num_products, env.K, env.sigma_mu_organic)
    exits = {
        "organic": (env.prob_leave_organic, env.prob_organic_to_bandit, "bandit"),
        "bandit": (env.prob_leave_bandit, env.prob_bandit_to_organic, "organic"),
    }
    table = np.zeros((count, 3 + env.num_products))
    for row in table:
        omega, phase, last = generator.normal(0, env.sigma_omega_initial, env.K), "organic", None
        while phase != "stop":
            click = False
            if phase == "organic":
                view = np.searchsorted(softmax(gamma @ omega + mu).cumsum(), generator.random())
                row[3 + view] += 1
                row[2], last = row[2] + (view == last), view
            else:
                ad = generator.integers(env.num_products)
                click = generator.random() < click_chance(beta[ad] @ omega + m[ad])
                row[:2] += 1, click
            (leave, switch, other), luck = exits[phase], generator.random()
            phase = "stop" if luck < leave else other if luck < leave + switch else phase
            if phase == "organic" or env.change_omega_for_bandits:
                omega = omega + generator.normal(0, env.sigma_omega, env.K)
            if click:
                phase = "organic"
    return table
