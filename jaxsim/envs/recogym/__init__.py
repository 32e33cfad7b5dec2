"""Recommendation sessions, as in Criteo's RecoGym (Rohde et al. 2018, arXiv:1808.00720)."""

from jaxsim.envs.recogym.env import RecoGym

__all__ = ["RecoGym"]
