"""The objects that an agent written for RecoGym builds on, and is handed."""

from collections.abc import Mapping
from typing import Any


class Configuration:
    """Settings as attributes: `Configuration({"num_products": 10}).num_products`."""

    def __init__(self, args: Mapping[str, Any]) -> None:
        vars(self).update(args)

    def __repr__(self) -> str:
        return f"Configuration({vars(self)})"


class DefaultContext:
    """When an observation is made, and of whom."""

    def __init__(self, current_time: float, current_user_id: int) -> None:
        self.current_time, self.current_user_id = current_time, current_user_id

    def time(self) -> float:
        """The time of the event."""
        return self.current_time

    def user(self) -> int:
        """The user's number."""
        return self.current_user_id


class OrganicSessions(list[dict[str, Any]]):
    """Views, each a dict of the time `t`, the user `u` and the product `v`."""

    def next(self, context: DefaultContext, product: int) -> None:
        """Add a view of this product."""
        self.append({"t": context.time(), "u": context.user(), "z": "pageview", "v": product})


class Observation:
    """The views since the last ad, of which there are usually none."""

    def __init__(self, context: DefaultContext, sessions: OrganicSessions) -> None:
        self.current_context, self.current_sessions = context, sessions

    def context(self) -> DefaultContext:
        """The time and the user."""
        return self.current_context

    def sessions(self) -> OrganicSessions:
        """The views since the last ad."""
        return self.current_sessions


class Agent:
    """A base for agents in plain Python. A subclass adds `a` and `ps` to the record from `act`."""

    def __init__(self, config: Any) -> None:
        self.config = config

    def act(self, observation: Observation, reward: int | None, done: bool) -> dict[str, Any]:
        """The time and user of an action. A subclass adds the ad, "a", and its chance, "ps"."""
        return {"t": observation.context().time(), "u": observation.context().user()}

    def train(self, observation: Observation, action: Any, reward: Any, done: bool = False) -> None:
        """Learn from the views before an ad, its record and its click. Views alone have None."""

    def reset(self) -> None:
        """Forget the last user."""
