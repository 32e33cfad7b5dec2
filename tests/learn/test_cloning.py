import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim import InputError
from jaxsim.learn import Clone, agreement, demonstrate
from jaxsim.search import Lookahead
from tests.learn.toys import WINNING_PILES, Darts, Nim, pile

NIM, GO_RIGHT = Nim(), jaxsim.make("go_right", max_steps=8)
PERFECT = Lookahead(value=lambda env, after: jnp.where(after[0] % 4 == 0, 1.0, -1.0))


@pytest.fixture(scope="module")
def games():
    return demonstrate(NIM, PERFECT, jax.random.key(0), moves=2000)


def test_a_stored_search_is_cloned_with_soft_targets_where_moves_tie(games, key, tmp_path):
    jaxsim.save(tmp_path / "games", games)
    run = Clone(jaxsim.load(tmp_path / "games")).train(NIM, key)
    chances = jax.jit(run.agent.replace(greedy=False).probabilities)
    assert all(chances(NIM, pile(n))[n % 4 - 1] > 0.95 for n in WINNING_PILES)
    np.testing.assert_allclose(chances(NIM, pile(8)), 1 / 3, atol=0.01)
    assert run.history["match"][-1] == agreement(NIM, run.agent, games) == 1
    assert 0.4 < run.history["exact_match"][-1] < 0.9


def test_held_out_lanes_are_not_trained_on(games, key):
    contrary = games.replace(scores=games.scores.at[15::16].multiply(-1))
    contrary = contrary.replace(scores=jnp.nan_to_num(contrary.scores, posinf=-jnp.inf))
    honest, run = (Clone(data).train(NIM, key) for data in (games, contrary))
    jax.tree.map(np.testing.assert_array_equal, run.agent, honest.agent)
    assert run.history["match"][-1] < 0.7


def test_targets_soften_with_temperature_and_never_take_a_ruled_out_move(games):
    rated = games.replace(scores=jnp.array([[3.0, 3, 1, -np.inf]]))
    assert rated.targets(0.0).tolist() == [[0.5, 0.5, 0, 0]]
    np.testing.assert_allclose(
        rated.targets(2.0)[0], np.array([1, 1, np.e**-1, 0]) / (2 + np.e**-1)
    )


def test_the_first_moves_can_be_taken_alone(games):
    assert games.moves == 2016 and games.first(100).moves == 128
    np.testing.assert_array_equal(games.first(100).actions, games.actions[:, :4])


class Stubborn(jaxsim.PyTree):
    """Goes right, and remembers how many moves it has seen."""

    seen: jax.Array = 0

    def __call__(self, env, state, key):
        return (self.seen >= state).astype(jnp.int32)

    def reset(self, env, key):
        return self.replace(seen=jnp.int32(0))

    def update(self, env, state, action, reward, next_state, key):
        return self.replace(seen=self.seen + 1)


def test_later_rounds_label_the_students_own_states(key):
    trainer = Clone(Stubborn(), moves=1280, rounds=2, epochs=5)
    # A student that learns nothing always goes left, and so never leaves the first cell.
    stuck = trainer.replace(learning_rate=0).train(GO_RIGHT, key).demonstrations
    cells = stuck.as_states(GO_RIGHT)
    assert cells[0, :20].tolist() == [0, 1, 2, 3] * 5 and (cells[:, 20:] == 0).all()
    assert (stuck.actions == 1).all()

    run = trainer.train(GO_RIGHT, key)
    assert run.history["moves"].tolist() == [640] * 5 + [1280] * 5
    assert jaxsim.evaluate(GO_RIGHT, run.agent, key).mean == pytest.approx(0.7)


def test_continuous_actions_are_cloned(key):
    run = Clone(lambda env, state, key: state[0], moves=2000).train(Darts(), key, devices=1)
    assert jaxsim.evaluate(Darts(), run.agent, key).mean > -0.2
    assert run.history["match"][-1] > 0.9


def test_what_does_not_fit_is_refused(games, key):
    with pytest.raises(InputError, match="hold states of Nim"):
        Clone(games).train(GO_RIGHT, key)
    with pytest.raises(InputError, match="need the teacher itself"):
        Clone(games, rounds=2)
    with pytest.raises(InputError, match="multiple of 16"):
        Clone(PERFECT, num_envs=24)
    with pytest.raises(InputError, match="agent must be callable"):
        Clone("greedy").train(NIM, key)


def test_a_teacher_that_reads_a_variable_is_followed_when_it_changes(key):
    def teacher(env, state, key):
        return jnp.int32(favourite)

    for favourite in 1, 2:
        shown = jaxsim.learn.demonstrate(jaxsim.make("four_rooms"), teacher, key, moves=32)
        assert (shown.actions == favourite).all()
