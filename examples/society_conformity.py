"""How fast do opinions of one film converge, and how does that depend on friends and roles?

python examples/society_conformity.py [--quick] [--out FILE]
"""

import argparse

import jax
import jax.numpy as jnp
from matplotlib.figure import Figure

import jaxsim
from jaxsim.envs import society
from jaxsim.envs.society import interventions, opinions
from jaxsim.experiments import plot_curves, summarise

ARMS = ["default", "rewired", "half the links", "no links", "k = 0"]
DEFAULT, REWIRED, THINNED, UNLINKED, STUBBORN = range(len(ARMS))
FILM, ROUNDS, EARLY, MOST_FRIENDS = 0, 30, 10, 8
ROLES = ["neither", "critic", "chatter", "both"]


def relink(env, state, key, arm):
    rewire_key, thin_key = jax.random.split(key)
    friends = state.graph.friends
    users = jnp.broadcast_to(jnp.arange(env.num_users)[:, None], friends.shape)
    # Nearly everyone has 8 friends, so cutting more links for some users gives a range of degrees.
    reserve = jax.random.uniform(thin_key, (env.num_users,))
    is_cut = (arm == UNLINKED) | (arm == THINNED) & (reserve[users] + reserve[friends] > 1)
    links = jnp.stack([users, jnp.where(is_cut, friends, -1)], axis=-1).reshape(-1, 2)
    kept = interventions.cut_links(env, state, links)
    rewired = interventions.rewire(env, state, rewire_key)
    graph = jax.tree.map(lambda a, b: jnp.where(arm == REWIRED, a, b), rewired.graph, kept.graph)
    return state.replace(graph=graph)


def mean_by(group, values, groups):
    return jnp.bincount(group, values, length=groups) / jnp.bincount(group, length=groups)


def trial(key, arm, users):
    env = society.Society(num_users=users)
    run_key, opinion_key = jax.random.split(key)
    run = society.start(env, society.recommenders.Random(), run_key)
    run = run.intervene(lambda env, state, key: relink(env, state, key, arm))
    first = opinions.initial(env, run.state, FILM, opinion_key)
    share = jnp.where(arm == STUBBORN, 0, opinions.pliancy(run.state))

    def talk(carry, _):
        run, opinion = carry
        run, _ = run.advance(1)
        return (run, opinions.exchange(env, run.state, opinion, share)), opinion

    _, history = jax.lax.scan(talk, (run, first), length=ROUNDS + 1)
    ratings = jnp.clip(jnp.round(history), 1, 10).astype(int) - 1
    change, profile = jnp.abs(history[EARLY] - first), run.state.profile
    return {
        "variance": history.var(axis=1),
        "variance_left": history.var(axis=1) / first.var(),
        "before": jnp.bincount(ratings[0], length=10) / users,
        "after": jnp.bincount(ratings[EARLY], length=10) / users,
        "change_by_friends": mean_by(society.metrics.degree(run.state), change, MOST_FRIENDS + 1),
        "change_by_role": mean_by(2 * profile.chatter + profile.critic, change, len(ROLES)),
    }


def plot(table):
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    usual = table[table["name"] == ARMS[DEFAULT]]
    for shift, column, label in (-0.2, "before", "round 0"), (0.2, "after", f"round {EARLY}"):
        left.bar(jnp.arange(1, 11) + shift, summarise(usual, column)["mean"], 0.4, label=label)
    left.set(xlabel="rounded opinion", ylabel="share of users", xticks=range(1, 11))
    left.legend()
    plot_curves(table, "variance", by="name", axes=middle)
    middle.set(xlabel="round", ylabel="variance of opinions")
    middle.get_legend().set_title(None)
    plot_curves(table[table["name"] == ARMS[THINNED]], "change_by_friends", by=[], axes=right)
    right.set(xlabel="friends", ylabel=f"size of change by round {EARLY}")
    return figure


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="few users and seeds")
    parser.add_argument("--out", default="society_conformity.png", help="where to save the plot")
    options = parser.parse_args(arguments)

    users, seeds = (64, 2) if options.quick else (500, 8)
    points = {"arm": list(range(len(ARMS))), "users": [users]}
    table = jaxsim.sweep(trial, points, jax.random.key(0), seeds=seeds, static=["users"])
    table.insert(0, "name", table["arm"].map(dict(enumerate(ARMS))))

    def show(title, summary):
        print(f"{title}:\n{summary[['mean', 'low', 'high']].round(3).to_string()}\n")

    left = summarise(table, "variance_left", "name")
    show("Share of the variance left", left.loc[:, [EARLY, ROUNDS], :])
    usual, rewired, thinned = (table[table["arm"] == arm] for arm in (DEFAULT, REWIRED, THINNED))
    gap = rewired["variance_left"].to_numpy() - usual["variance_left"].to_numpy()
    show("Rewired, less default", summarise(usual.assign(gap=gap), "gap", []).loc[[EARLY, ROUNDS]])
    show("Change by role", summarise(usual, "change_by_role", []).set_axis(ROLES))
    show("Change by number of friends", summarise(thinned, "change_by_friends", []))
    plot(table).savefig(options.out, dpi=90)


if __name__ == "__main__":
    main()
