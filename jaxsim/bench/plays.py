"""An env played by an agent: the work that every interface is given."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import jaxsim
from jaxsim.bench import interfaces
from jaxsim.bench.interfaces import Job
from jaxsim.bench.records import Case
from jaxsim.bench.timing import Rate, Timer
from jaxsim.core.env import Agent, Env
from jaxsim.core.errors import check_count, unknown_name

_MOST_STEPS = 512


@dataclasses.dataclass(frozen=True)
class Play:
    """An env and an agent, by name, so that another process can make them.

    Attributes:
        env: What `make_env` is given, with `settings`.
        agent: What `make_agent` is given. With None, the actions are random.
        label: What tables call it. By default, the env and the agent.
        observed: Whether the user's loop reads the observations.
        unit: What the rate counts, at `units_a_step`.
        steps_a_call: How many steps, over the batch, one timed call should take.
        fewest_steps: In each lane of a call: enough to meet early and late states alike.
        size_setting: A setting that the batch sets, for one large instance in place of many.
    """

    env: str
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    agent: str | None = None
    label: str | None = None
    observed: bool = True
    unit: str = "steps"
    units_a_step: int = 1
    steps_a_call: int = 2**18
    fewest_steps: int = 32
    size_setting: str | None = None
    make_env: Callable[..., Env] = jaxsim.make
    make_agent: Callable[[str, Env], Agent] = jaxsim.agents.make

    @property
    def work(self) -> str:
        """Its name in tables."""
        return self.label or ", ".join(filter(None, (self.env, self.agent)))

    def steps(self, batch: int) -> int:
        """How many steps each lane takes in one timed call."""
        return max(self.fewest_steps, min(self.steps_a_call // batch, _MOST_STEPS))

    def cases(self, names: Iterable[str], batches: Iterable[int]) -> Iterator[Case]:
        """A case for each named interface and each batch."""
        names = list(names)
        for batch in batches:
            for name in names:
                if name not in interfaces.BY_NAME:
                    raise unknown_name("interface", name, interfaces.BY_NAME)
                measure = functools.partial(self._measure, name, check_count("batch", batch))
                yield Case(self.work, name, batch, self.unit, measure)

    def _measure(self, interface: str, batch: int, timer: Timer) -> Rate:
        sized = {self.size_setting: batch} if self.size_setting else {}
        settings = {**self.settings, **sized}

        def make() -> tuple[Env, Agent | None]:
            env = self.make_env(self.env, **settings)
            return env, self.make_agent(self.agent, env) if self.agent else None

        job = Job(
            make=make,
            arguments=[self.env, f"--agent={self.agent or 'random'}"]
            + [f"--set={name}={value!r}" for name, value in settings.items()],
            lanes=1 if sized else batch,
            steps=self.steps(batch),
            units_a_step=self.units_a_step * (batch if sized else 1),
            observed=self.observed,
        )
        return interfaces.BY_NAME[interface](job, timer)
