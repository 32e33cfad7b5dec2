"""The forest fire in a window."""

from types import MappingProxyType
from typing import Any

from jaxsim.core.controls import Controls

_LEFT_BUTTON = 1


class ForestControls(Controls):
    idle = 0
    sliders = MappingProxyType({"p": (0.0, 0.2), "f": (0.0, 0.001)})

    @property
    def hint(self) -> str:
        return "Left click sets a tree on fire, right click plants one."

    def click(self, across: float, down: float, button: int) -> Any:
        action = self.env.ignite if button == _LEFT_BUTTON else self.env.plant
        return action(int(down * self.env.height), int(across * self.env.width))
