"""Be user 0 of a society, in the terminal, while a recommender learns what you like.

python examples/society_play.py [--rounds N] [--ratings FILE_OR_FOLDER]
"""

import argparse

import jax

from jaxsim.envs import society


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--ratings", help="MovieLens files, for real titles")
    options = parser.parse_args(arguments)

    key, env = jax.random.key(0), society.Society()
    if options.ratings:
        env = society.fit(society.read_ratings(options.ratings), key)
    run = society.start(env, society.recommenders.Factorisation(), key)
    run = run.replace(state=society.interventions.set_activity(env, run.state, 1, users=0))
    run, transcript = society.roleplay.play(run, {0: society.roleplay.terminal}, options.rounds)
    legal = sum(exchange.legal for exchange in transcript)
    print(f"\n{env.render(run.state)}\n{legal} of your {len(transcript)} replies were legal.")


if __name__ == "__main__":
    main()
