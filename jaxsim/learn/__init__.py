"""Learning for any environment: PPO, cloning and afterstate values."""

from jaxsim.learn.advantages import advantages
from jaxsim.learn.afterstates import AfterstateTD
from jaxsim.learn.cloning import Clone, demonstrate
from jaxsim.learn.curves import plot_history
from jaxsim.learn.demonstrations import Demonstrations
from jaxsim.learn.judging import agreement
from jaxsim.learn.loop import DivergedError, Run
from jaxsim.learn.losses import Samples, ppo_loss
from jaxsim.learn.networks import CNN, MLP, PerAction, Transformer, default_network
from jaxsim.learn.policy import Policy
from jaxsim.learn.ppo import PPO
from jaxsim.learn.shaping import Shaped
from jaxsim.learn.table import Table
from jaxsim.learn.values import AfterstateValue, Critic

__all__ = [
    "CNN",
    "MLP",
    "PPO",
    "AfterstateTD",
    "AfterstateValue",
    "Clone",
    "Critic",
    "Demonstrations",
    "DivergedError",
    "PerAction",
    "Policy",
    "Run",
    "Samples",
    "Shaped",
    "Table",
    "Transformer",
    "advantages",
    "agreement",
    "default_network",
    "demonstrate",
    "plot_history",
    "ppo_loss",
]
