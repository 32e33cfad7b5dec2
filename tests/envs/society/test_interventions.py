import itertools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsim
from jaxsim.core.batch import Stream, seed_from, start
from jaxsim.envs import society
from jaxsim.envs.society import interventions as change
from jaxsim.envs.society import metrics, opinions
from jaxsim.envs.society.state import EVERYONE


def changed_users(old, new):
    """Who differs in any of the arrays."""
    differs = jax.tree.map(lambda a, b: np.any(np.reshape(a != b, (len(a), -1)), 1), old, new)
    return np.flatnonzero(np.any(jax.tree.leaves(differs), axis=0)).tolist()


def test_a_no_op_changes_no_bit(grown, advance):
    branch = grown.intervene(lambda env, state, key: change.add_unlike_friends(env, state, key, 0))
    branch = branch.intervene(lambda env, state, key: change.broadcast(env, state, 3, users=[]))
    chex.assert_trees_all_equal(advance(branch, 5), advance(grown, 5))


def test_a_branch_shares_its_luck_with_the_control(env, grown, advance):
    branch = grown.replace(state=change.set_activity(env, grown.state, 0, np.arange(50)))
    treated, control = (advance(run)[0].state.log for run in (branch, grown))
    assert changed_users(control, treated) == np.flatnonzero(control.mode[:50] >= 0).tolist()


def test_a_run_meets_the_luck_of_the_drivers_episode(env, young, key):
    run = society.start(env, young.agent, key, episode=3)
    batch = jax.jit(start)(Counter(), seed_from(key), jnp.uint32([3]))
    for stream in Stream:
        assert run.key(stream) == batch.keys(stream)[0]
    chex.assert_trees_all_equal(run.state, run.env.init(batch.keys(Stream.INIT)[0]))


class Counter(jaxsim.Env):
    def init(self, key):
        return 0


def test_a_paired_effect_has_an_interval(env, young, key):
    def silence(env, state, key):
        return change.set_activity(env, state, 0)

    effect = society.paired_effect(env, young.agent, silence, key, at=1, rounds=1, seeds=4)
    lost = effect.control["watches"][:, 0]
    margin = 3.182446 * lost.std(ddof=1) / 2
    assert effect.mean["watches"] == pytest.approx([-lost.mean()])
    assert np.ravel(effect.interval["watches"]) == pytest.approx(
        -lost.mean() + margin * np.array([-1, 1])
    )
    assert margin > 0
    assert not np.any(effect.interval["entropy"])


def test_a_paired_effect_needs_named_figures(env, young, key):
    with pytest.raises(jaxsim.InputError, match="must return a dict"):
        society.paired_effect(env, young.agent, None, key, at=0, measure=lambda _, s: s.round)


def test_a_count_of_friends_is_whole(env, young, key):
    with pytest.raises(jaxsim.InputError, match=r"whole number, but it is 2\.0"):
        change.add_unlike_friends(env, young.state, key, 2.0)


def test_with_a_mask_values_are_one_for_every_user(env, young):
    mask, values = np.arange(101) % 50 == 7, np.arange(101.0)
    activity = change.set_activity(env, young.state, values, mask).profile.activity
    np.testing.assert_array_equal(activity, np.where(mask, values, young.state.profile.activity))


@pytest.mark.parametrize("users", [[2, 7], np.isin(np.arange(101), [2, 7])], ids=["ids", "mask"])
def test_edits_touch_only_the_chosen_users(users, env, grown):
    @jax.jit
    def edit(state):
        edited = change.set_taste(env, state, 3 * state.items.vector[9], users)
        edited = change.set_roles(env, edited, users, critic=True, poster=False)
        edited = change.broadcast(env, change.wipe(env, edited, users), 9, users)
        return change.implant(env, edited, 9, users, rating=1, importance=0.75)

    old, new = jax.device_get((grown.state, edit(grown.state)))
    assert changed_users(*[(s.profile, s.memory, s.heard) for s in (old, new)]) == [2, 7]
    profile, memory = jax.tree.map(lambda leaf: leaf[7], (new.profile, new.memory))
    np.testing.assert_allclose(
        [profile.taste, memory.long.vector[0]], old.items.vector[[9, 9]], atol=1e-6
    )
    np.testing.assert_array_equal(profile.favourites, old.items.similar[9])
    assert (profile.critic, profile.poster, new.heard[7]) == (True, False, 9)
    assert (memory.long.importance.sum(), memory.short.importance.sum()) == (0.75, 0)
    assert memory.long.valence[0] == pytest.approx(-1)


def test_new_friends_and_shuffled_tastes(env, young, key):
    state = young.state
    gained = metrics.degree(change.add_unlike_friends(env, state, key, 3)) - metrics.degree(state)
    assert 2.5 < gained.mean() <= gained.max() == 3
    dealt = change.shuffle_tastes(env, state, key).profile
    order = np.argmax(dealt.taste @ state.profile.taste.T, axis=1)
    np.testing.assert_array_equal(dealt.favourites, state.profile.favourites[order])
    assert np.mean(order == np.arange(101)) < 0.1


def test_random_items_replace_that_many_a_page_when_due(env, young, key):
    agent = change.RandomItems(agent=lambda *_: jnp.full((101, 25), -1), count=3, start=4, every=5)
    show = jax.jit(lambda number: agent(env, young.state.replace(round=number), key))
    replaced = np.array([show(number) >= 0 for number in range(11)]).reshape(11, -1, 5)
    assert [set(page.sum(axis=1)) for page in replaced] == [{3 * (n in (4, 9))} for n in range(11)]
    np.testing.assert_allclose(replaced[4].mean(axis=0), 0.6, atol=0.08)


def test_opinions_on_a_complete_graph_shrink_at_the_known_rate(env, young, key):
    count, share = 12, 0.3
    links = list(itertools.combinations(range(count), 2))
    state = change.add_links(env, change.cut_links(env, young.state), links)
    state = state.replace(log=state.log.replace(audience=jnp.full(101, EVERYONE)))
    before = np.asarray(opinions.initial(env, state, 0, key))
    exchange = jax.jit(opinions.exchange)
    after, mean = exchange(env, state, before, share), before[:count].mean()
    shrunk = (before[:count] - mean) * (1 - share * count / (count - 1))
    np.testing.assert_allclose(after[:count], mean + shrunk, atol=1e-5)
    np.testing.assert_array_equal(after[count:], before[count:])
    roles = zip(state.profile.chatter.tolist(), state.profile.critic.tolist(), strict=True)
    shares = [[[0.1, 0.05], [0.4, 0.2]][chatter][critic] for chatter, critic in roles]
    np.testing.assert_allclose(opinions.pliancy(state), shares, atol=1e-6)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda env, state: change.wipe(env, state, [101]), "users holds 101"),
        (lambda env, state: change.wipe(env, state, [True, False]), r"shape \(101,\)"),
        (lambda env, state: change.broadcast(env, state, 300), "item holds 300"),
        (lambda env, state: change.set_roles(env, state, critc=True), "'critic'"),
        (lambda env, state: change.set_taste(env, state, [1, 2]), r"shape \(16,\)"),
        (lambda env, state: change.set_activity(env, state, -1), "at least 0"),
        (lambda env, state: change.implant(env, state, 0, rating=11), "at most 10"),
        (lambda env, state: None, "must return the state"),
    ],
)
def test_a_bad_intervention_is_named(edit, message, young):
    with pytest.raises(jaxsim.InputError, match=message):
        young.intervene(lambda env, state, key: edit(env, state))
