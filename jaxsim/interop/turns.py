"""One instance as a `pettingzoo.AECEnv`, in which the players take turns."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from gymnasium.error import ResetNeeded

from jaxsim.core import spaces
from jaxsim.core.env import Env, overrides
from jaxsim.core.errors import unknown_name
from jaxsim.envs.connect_four import ConnectFour
from jaxsim.interop import lanes
from jaxsim.interop.conversion import one_of, to_gymnasium_space
from jaxsim.interop.stepping import View


class PettingZooEnv(pettingzoo.AECEnv):
    """See `to_pettingzoo`. Its spaces and rewards follow PettingZoo's classic games."""

    def __init__(
        self,
        env: Env | str,
        render_mode: str | None = None,
        *,
        allow_illegal: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__()
        self.rules = rules = lanes.build(env, settings)
        self.metadata: dict[str, Any] = {
            "name": f"jaxsim_{type(rules).__name__}_v0",
            "render_modes": [*lanes.RENDER_MODES, "human"],
            "render_fps": lanes.RENDER_FPS,
            "is_parallelizable": False,
        }
        self.render_mode = lanes.check_render_mode(render_mode, self.metadata["render_modes"])
        self.possible_agents = [f"player_{n}" for n in range(1 + overrides(rules, "player"))]
        self.agents: list[str] = []
        self._lanes = lanes.Lanes(rules, allow_illegal=allow_illegal)
        self._masked = isinstance(rules.action_space, spaces.Discrete)
        self._swaps_planes = isinstance(getattr(rules, "unshaped", rules), ConnectFour)
        self._seen_space = to_gymnasium_space(rules.observation_space, np.int8)
        self.action_spaces, self.observation_spaces = {}, {}
        for agent in self.possible_agents:  # Each has its own, to be seeded apart.
            self.action_spaces[agent] = to_gymnasium_space(rules.action_space)
            self.observation_spaces[agent] = to_gymnasium_space(_masked_space(rules), np.int8)

    def action_space(self, agent: str) -> gymnasium.Space:
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> gymnasium.Space:
        return self.observation_spaces[agent]

    @property
    def position(self) -> Any:
        """The current state, which any agent takes: `agent(env.rules, env.position, key)`."""
        return self._lanes.states()[0]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Seeded as in `GymnasiumEnv`. PettingZoo asks that unknown options be ignored."""
        view = self._lanes.reset(lanes.check_seed(seed))
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        self._last_seen: dict[str, Any] = {}
        self._pass_turn(view)

    def _check_in_progress(self) -> None:
        if not self.agents:
            raise ResetNeeded("No game is in progress. Call reset() first.")

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Before the first reset, PettingZoo's own would silently play nothing."""
        if not hasattr(self, "agent_selection"):
            self._check_in_progress()
        return super().agent_iter(max_iter)

    def step(self, action: Any) -> None:
        self._check_in_progress()
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return
        outcome = self._lanes.step_one(action)
        reward = outcome.reward.item()
        self.rewards = {agent: reward if agent == mover else 0.0 - reward for agent in self.agents}
        self.terminations = dict.fromkeys(self.agents, outcome.terminated.item())
        self.truncations = dict.fromkeys(self.agents, outcome.truncated.item())
        self._cumulative_rewards[mover] = 0.0
        self._accumulate_rewards()
        self._pass_turn(outcome.view)

    def _pass_turn(self, view: View) -> None:
        player = 0 if view.player is None else view.player.item()
        self._to_move = self.agent_selection = self.possible_agents[player]
        self._last_seen[self._to_move] = view.observation
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Any:
        """From that agent's side. Only the one to move has any legal action."""
        if agent not in self.possible_agents:
            raise unknown_name("agent", agent, self.possible_agents)
        if not self._masked:
            return self._seen_by(agent)
        mask = self._lanes.action_masks()[0].view(np.int8)
        if agent != self.agent_selection:
            mask[:] = 0
        return {"observation": self._seen_by(agent), "action_mask": mask}

    def _seen_by(self, agent: str) -> Any:
        """An env shows only the mover's side, which may hold what the other must not see.

        So a waiting player keeps what it saw on its last turn. In Connect Four it sees the board.
        """
        if agent != self._to_move and self._swaps_planes:
            seen = self._last_seen[self._to_move][..., ::-1]
        elif (seen := self._last_seen.get(agent)) is None:
            seen = _blank(self.rules.observation_space)
        return one_of(self._seen_space, seen)

    def render(self) -> Any:
        if self.render_mode == "human":
            print(self._lanes.render("ansi")[0])
        elif self.render_mode is not None:
            return self._lanes.render(self.render_mode)[0]
        return None

    def close(self) -> None:
        """Nothing is held open."""


def _masked_space(rules: Env) -> spaces.Space:
    if not isinstance(actions := rules.action_space, spaces.Discrete):
        return rules.observation_space
    mask = spaces.Box(0, 1, (actions.n,), bool)
    return {"observation": rules.observation_space, "action_mask": mask}


def _blank(space: spaces.Space) -> Any:
    """The member nearest to zero, as a batch of one."""
    if isinstance(space, Mapping):
        return {name: _blank(part) for name, part in space.items()}
    return np.clip(np.zeros((1, *space.shape)), space.low, space.high)
