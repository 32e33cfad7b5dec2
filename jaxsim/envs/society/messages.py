"""Who hears whom. Receivers look along their own row of friends, so nothing is scattered."""

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.fusion import stored
from jaxsim.envs.society.state import EVERYONE, History, Message
from jaxsim.envs.society.vectors import NONE


def speakers(audience: jax.Array, user: jax.Array, friends: jax.Array) -> jax.Array:
    """bool [16]: which of a user's friends posted or shared a chat. `audience` is everyone's."""
    theirs = audience[friends]
    speaks = (theirs == EVERYONE) | (theirs == user) | (friends == audience[user])
    return speaks & (friends != NONE)


def receive(
    audience: jax.Array, history: History, user: jax.Array, friends: jax.Array, key: jax.Array
) -> Message:
    """One of the messages that reach a user, at random. Who has watched nothing sends none."""
    sending = stored(speakers(audience, user, friends) & (history.last_rating[friends] > 0))
    sender = stored(jnp.where(sending.any(), friends[stored(random.choose(key, sending))], NONE))
    return Message(
        sender=sender,
        item=jnp.where(sender == NONE, NONE, history.last_item[sender]),
        rating=jnp.where(sender == NONE, 0, history.last_rating[sender]),
    )
