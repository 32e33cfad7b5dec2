import pandas as pd
import pytest

import jaxsim
from jaxsim import recommend
from jaxsim.recommend import classic
from tests.recommend.plain import PopularityAgent, ShowsLastView

CONFIG = classic.Configuration(classic.env_1_args)


def test_a_python_agent_meets_the_very_same_events(env, key):
    ours = recommend.generate_logs(env, recommend.LastViewed(), key, users=200)
    pd.testing.assert_frame_equal(
        recommend.generate_logs(env, ShowsLastView(CONFIG), key, 200), ours
    )


def test_the_getting_started_agent_is_trained_as_a_copy():
    agent = PopularityAgent(CONFIG)
    median, low, high = classic.test_agent(classic.make(), agent, 500, 2500)
    assert low < median < high and median == pytest.approx(0.01368, abs=0.001)
    assert not agent.views.any()


class Recorder(classic.Agent):
    def __init__(self):
        self.calls = []

    def reset(self):
        self.calls.append("reset")

    def train(self, observation, action, reward, done):
        self.calls.append(([view["v"] for view in observation.sessions()], action, reward, done))


def test_training_gets_the_views_from_before_each_ad():
    rows = [
        (0, 5, "organic", 1),
        (1, 5, "bandit", 2),
        (2, 5, "organic", 3),
        (0, 6, "organic", 4),
        (1, 6, "bandit", 7),
    ]
    logs = pd.DataFrame(rows, columns=["t", "u", "z", "v"])
    agent = Recorder()
    classic.train(agent, logs.assign(a=logs.v, c=logs.u == 5, ps=0.5))
    assert agent.calls == [
        "reset",
        ([1], {"t": 1, "u": 5, "a": 2, "ps": 0.5, "ps-a": ()}, 1, False),
        ([3], None, None, True),
        "reset",
        ([4], {"t": 1, "u": 6, "a": 7, "ps": 0.5, "ps-a": ()}, 0, True),
    ]


def play_offline(env, user):
    env.reset(user)
    observation, reward, done, times, records = None, 0, False, [], []
    while not done:
        record, observation, reward, done, _ = env.step_offline(observation, reward, done)
        records.append(record)
        times += [event["t"] for event in filter(None, [record, *observation.sessions()])]
    return times, records


def test_step_offline_ticks_once_an_event_and_repeats_after_reseeding():
    env = classic.make()
    users = [play_offline(env, user) for user in range(20)]
    for user, (times, records) in enumerate(users):
        assert times == list(range(len(times))) and records[0] is None
        assert all(record["ps"] == 0.1 and record["u"] == user for record in records[1:])
    env.reset_random_seed()
    assert play_offline(env, 0) == users[0] != users[1]


def test_the_configured_agent_is_the_logging_policy():
    env = classic.make()
    env.init_gym({**classic.env_1_args, "agent": ShowsLastView(CONFIG)})
    assert {record["ps"] for user in range(5) for record in play_offline(env, user)[1][1:]} == {1}
    logs = env.generate_logs(10)
    assert (logs.a == logs.v.ffill()).all() and not logs.equals(env.generate_logs(10))


def test_steps_out_of_turn_are_refused():
    env = classic.make()
    env.init_gym({"prob_leave_organic": 0.0, "prob_leave_bandit": 0.9})
    env.reset()
    with pytest.raises(jaxsim.InputError, match=r"step\(None\)"):
        env.step(0)
    _, reward, done, _ = env.step(None)
    assert reward is None
    for action in -1, 10, None, 1.5:
        with pytest.raises(jaxsim.InputError, match="The action must be"):
            env.step(action)
    while not done:
        done = env.step(0)[2]
    with pytest.raises(jaxsim.InputError, match="call reset"):
        env.step(0)


def test_a_logit_is_no_propensity(env, key):
    class Sloppy:
        def act(self, observation, reward, done):
            return {"a": 0, "ps": -4.2}

    with pytest.raises(jaxsim.InputError, match=r"Sloppy.act.*-4.2"):
        recommend.generate_logs(env, Sloppy(), key, users=5)


def test_one_of_our_agents_may_have_a_method_named_act(env, few_logs):
    class Ours(recommend.LastViewed):
        def act(self, observation):
            return observation["last_view"]

    tables = [recommend.estimate_ctr(env, a, few_logs) for a in (Ours(), recommend.LastViewed())]
    pd.testing.assert_frame_equal(*tables)
