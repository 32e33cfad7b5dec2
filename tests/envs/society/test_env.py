import itertools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxsim
from jaxsim.core.cost import size_in_bytes
from jaxsim.envs import society
from jaxsim.envs.society import interventions, turns
from jaxsim.envs.society.behaviour import BROWSE, CHAT, LEAVE, NEXT_PAGE, POST, SEARCH
from jaxsim.envs.society.state import EVERYONE


@pytest.fixture(scope="module")
def states(grown, advance):
    runs = [grown]
    for _ in range(70):
        runs.append(advance(runs[-1])[0])
    return jax.device_get([run.state for run in runs])


def each_turn(states):
    for old, new in itertools.pairwise(states):
        for user in range(len(old.heard)):
            yield old, new, user


def test_visits_follow_the_rules(states):
    seen = set()
    for old, new, user in each_turn(states):
        log, heard = new.log, old.heard[user]
        found = old.profile.favourites[user] if heard < 0 else old.items.similar[heard]
        pages = iter(new.slate[user].reshape(5, 5))
        shown, watched = next(pages) if log.mode[user] == BROWSE else None, -1
        for page, choice in zip(log.pages[user], log.choices[user], strict=True):
            if shown is None:
                assert choice == page.max() == -1
                continue
            assert page.tolist() == shown.tolist()
            seen.add(choice)
            watched = shown[choice] if choice < NEXT_PAGE else -1
            shown = (
                next(pages, None) if choice == NEXT_PAGE else found if choice == SEARCH else None
            )
        assert log.item[user] == watched
        assert (log.rating[user] > 0) == (watched >= 0)
        ring = old.history.items[user].copy()
        if watched >= 0:
            ring[old.history.watches[user] % 64] = watched
        assert new.history.items[user].tolist() == ring.tolist()
    assert seen == set(range(8))


def test_messages_reach_only_friends_and_take_effect_next_round(states):
    kinds = set()
    for old, new, user in each_turn(states):
        log, message, friends = new.log, new.message, set(old.graph.friends[user]) - {-1}
        assert log.audience[user] in {CHAT: friends, POST: {EVERYONE}}.get(log.mode[user], {-1})
        senders = {
            friend: "post" if log.mode[friend] == POST else log.audience[friend] == user
            for friend in friends
            if log.mode[friend] == POST
            or user == log.audience[friend]
            or friend == log.audience[user]
            if old.history.watches[friend]
        }
        sender, heard = message.sender[user], -1 if log.mode[user] == BROWSE else old.heard[user]
        assert sender in (senders or {-1})
        if senders:
            kinds.add(senders[sender])
            last = old.history.items[sender, (old.history.watches[sender] - 1) % 64]
            assert (message.item[user], message.rating[user]) == (
                last,
                old.history.last_rating[sender],
            )
            heard = last if message.rating[user] >= 6 else heard
        assert new.heard[user] == heard
    assert kinds == {"post", True, False}


def test_users_act_and_report_at_their_rates(states):
    profile, logs = (
        states[0].profile,
        jax.tree.map(lambda *x: np.array(x), *[s.log for s in states]),
    )
    chance = np.minimum(profile.activity, 1)
    assert np.mean(logs.mode >= 0) == pytest.approx(chance.mean(), abs=0.02)
    assert np.all(logs.mode[:, chance == 1] >= 0)
    for watcher, rate in (True, 0.9), (False, 0.3):
        reported = logs.reported[(logs.item >= 0) & (profile.watcher == watcher)]
        assert stats.binomtest(reported.sum(), len(reported), rate).pvalue > 1e-3


def test_memory_works_on_default_data(states):
    memory = states[-1].memory
    assert 4 < memory.promotions.mean() < 16
    assert 0 < (memory.long.importance > 0).sum() < memory.promotions.sum()
    assert memory.reflections.any()
    assert memory.unreflected.max() <= 10


def test_the_recommender_sees_nothing_hidden(env, grown):
    state = grown.state
    seen, log = env.observe(state), state.log
    np.testing.assert_array_equal(seen["rating"] > 0, log.reported)
    hidden = state.replace(
        **dict.fromkeys(["profile", "memory", "graph", "heard", "message"]),
        items=state.items.replace(vector=None, quality=None, similar=None),
        log=log.replace(audience=None, mode=jnp.where(log.mode == BROWSE, BROWSE, -1)),
    )
    chex.assert_trees_all_equal(env.observe(hidden), seen)


def test_padding_unknown_ids_and_repeats_are_masked_and_counted(env, young):
    slate = np.tile(np.arange(25, dtype=np.int32), (env.num_users, 1))
    slate[3, [1, 2, 7, 24]] = -1, env.num_items, 0, -7
    state, _ = env.act(young.state, slate)
    assert np.argwhere(state.slate != np.arange(25)).tolist() == [[3, 1], [3, 2], [3, 7], [3, 24]]
    assert (state.slate.min(), state.masked) == (-1, 4)
    with pytest.raises(jaxsim.InputError, match=r"shape \(101, 5\)"):
        env.act(young.state, slate[:, :5])


def test_rewards(env, grown):
    rating = np.asarray(grown.state.log.rating)
    np.testing.assert_array_equal(env.user_rewards(grown.state), rating > 0)
    valence = env.replace(reward="valence").user_rewards(grown.state)
    np.testing.assert_allclose(valence, (rating > 0) * (rating - 5.5) / 4.5, atol=1e-6)


def test_the_chunk_size_changes_no_bit(env, young, grown, advance):
    chunked = society.start(env.replace(chunk_size=16), young.agent, jax.random.key(0))
    chunked = advance(chunked, 30)[0]
    chex.assert_trees_all_equal((chunked.state, chunked.agent), (grown.state, grown.agent))


def test_a_million_users_take_under_4_kb_each_and_no_array_is_square(key):
    env = society.Society(num_users=1_000_000)
    run = jax.eval_shape(lambda: society.start(env, society.recommenders.Factorisation(), key))
    assert size_in_bytes(run) < 4000 * env.num_users
    program = jax.jit(lambda run: run.advance(1)).lower(run).as_text()
    assert "1000000x25x" in program
    assert not any(shape in program for shape in ("1000000x2000x", "1000000x256x", "000x1000000x"))


def test_the_smallest_society_has_a_round(key):
    def play():
        run = society.start(
            society.Society(num_users=1, num_items=5), society.recommenders.Random(), key
        )
        return run.advance(1, each_round=interventions.add_unlike_friends)[0].state.slate

    assert jax.eval_shape(play).shape == (1, 25)


class Stubborn(society.Society):
    """Users turn one page, then make a choice that does not exist."""

    def decide(self, view, key):
        if view.kind == "page":
            return jnp.where(view.page.item[0] == 0, NEXT_PAGE, 8)
        return BROWSE


def test_decide_can_be_replaced_and_an_illegal_choice_leaves(env, young, key):
    state = interventions.set_activity(env, young.state, 1)
    person = jax.tree.map(lambda leaf: leaf[0], turns.people(state))._replace(slate=jnp.arange(25))
    arguments = state.items, key, 0, person, jnp.full(turns.QUESTIONS, turns.UNANSWERED)
    turn = jax.jit(lambda *inputs: turns.play(Stubborn(), *inputs).turn)(*arguments)
    assert (turn.choices.tolist(), turn.illegal) == ([NEXT_PAGE, LEAVE, -1, -1, -1], 1)


def test_decide_must_return_an_integer(young, key):
    class Vague(society.Society):
        def decide(self, view, key):
            return view.legal

    with pytest.raises(jaxsim.InputError, match=r"one integer.*bool\[3\]"):
        Vague(num_users=101, num_items=300).chance(young.state, key)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_users": 10**9}, "at most 50,000,000"),
        ({"num_items": 4}, "at least 5"),
        ({"graph": "ring"}, "empty, random, taste"),
        ({"links": [(0, 200)]}, "holds 200"),
        ({"links": [0, 1, 2]}, "pairs of users"),
        ({"links": [(0.5, 1)]}, "whole numbers"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(jaxsim.InputError, match=message):
        society.Society(**settings)
