"""Train every shipped recommender on one log, test each online, and plot the intervals.

python examples/recommend_agents.py [--quick] [--out FILE]
"""

import argparse

import jaxsim
from jaxsim import recommend

AGENTS = {
    "organic count": recommend.OrganicCount(),
    "bandit count": recommend.BanditCount(),
    "bandit MF": recommend.BanditMF(),
    "logistic regression": recommend.LogisticRegression(),
    "IPS policy": recommend.IPSPolicy(),
    "popularity": recommend.Popularity(),
    "per-user popularity": recommend.UserPopularity(),
    "user's most viewed": recommend.UserPopularity(greedy=True),
    "organic count, exploring 10%": recommend.EpsilonGreedy(
        agent=recommend.OrganicCount(), epsilon=0.1
    ),
    "random": recommend.Random(),
    "oracle": recommend.Oracle(),
}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two agents, and few users")
    parser.add_argument("--out", default="recommend_agents.png", help="where to save the plot")
    options = parser.parse_args(arguments)

    agents, offline, online = AGENTS, 5000, 30_000
    if options.quick:
        agents = {name: AGENTS[name] for name in ("popularity", "oracle")}
        offline = online = 200
    table = recommend.compare_agents(jaxsim.make("recogym"), agents, offline, online)
    print(table.sort_values("median", ascending=False).round(5).to_string())
    recommend.plot_intervals(table).savefig(options.out)


if __name__ == "__main__":
    main()
