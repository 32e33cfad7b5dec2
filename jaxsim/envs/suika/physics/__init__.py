"""Circle physics for batches of boards. docs/envs/suika.md explains the method."""

from jaxsim.envs.suika.physics.pool import settle
from jaxsim.envs.suika.physics.world import Drop, Fruits, Settled

__all__ = ["Drop", "Fruits", "Settled", "settle"]
