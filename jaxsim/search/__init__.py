"""Search for any environment."""

from jaxsim.search.lookahead import Lookahead, action_values
from jaxsim.search.mcts import MCTS
from jaxsim.search.minimax import Minimax
from jaxsim.search.searcher import Searcher

__all__ = ["MCTS", "Lookahead", "Minimax", "Searcher", "action_values"]
