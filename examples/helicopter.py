"""Score the helicopter's baselines on the same forests."""

import argparse

import jax

import jaxsim


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="8 episodes, of greedy alone")
    quick = parser.parse_args().quick

    env, key = jaxsim.make("helicopter"), jax.random.key(0)
    for name in ["greedy"] if quick else ["hover", "random", "greedy"]:
        result = jaxsim.evaluate(env, jaxsim.agents.make(name, env), key, 8 if quick else 256)
        low, high = (bound / env.max_steps for bound in result.interval)
        print(f"{name:7} {result.mean / env.max_steps:.3f} a step ({low:.3f} to {high:.3f})")


if __name__ == "__main__":
    main()
