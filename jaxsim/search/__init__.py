"""Search for any environment."""

from jaxsim.search.lookahead import Lookahead, action_values
from jaxsim.search.searcher import Searcher

__all__ = ["Lookahead", "Searcher", "action_values"]
