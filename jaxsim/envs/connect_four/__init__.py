"""Connect Four on bitboards."""

from jaxsim.envs.connect_four.board import Board
from jaxsim.envs.connect_four.env import ConnectFour

__all__ = ["Board", "ConnectFour"]
