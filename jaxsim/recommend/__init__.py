"""For `recogym`: logs, recommenders fitted to them, online tests and off-policy estimates."""

from jaxsim.agents import Random
from jaxsim.envs.recogym.strategies import LastViewed, Oracle, UserPopularity
from jaxsim.recommend import classic
from jaxsim.recommend.counting import BanditCount, OrganicCount, Popularity
from jaxsim.recommend.factorisation import BanditMF
from jaxsim.recommend.linear import IPSPolicy, LogisticRegression
from jaxsim.recommend.logs import generate_logs
from jaxsim.recommend.offpolicy import estimate_ctr
from jaxsim.recommend.online import ClickRate, compare_agents, test_agent
from jaxsim.recommend.plots import plot_intervals
from jaxsim.recommend.policies import ByLastView, EpsilonGreedy, LinearPolicy, Proportional
from jaxsim.recommend.reading import read_logs

__all__ = [
    "BanditCount",
    "BanditMF",
    "ByLastView",
    "ClickRate",
    "EpsilonGreedy",
    "IPSPolicy",
    "LastViewed",
    "LinearPolicy",
    "LogisticRegression",
    "Oracle",
    "OrganicCount",
    "Popularity",
    "Proportional",
    "Random",
    "UserPopularity",
    "classic",
    "compare_agents",
    "estimate_ctr",
    "generate_logs",
    "plot_intervals",
    "read_logs",
    "test_agent",
]
