"""Let a small local language model play some users, and count how many replies were legal.

It needs two packages that jaxsim does not, and downloads the model on first use:

    pip install torch transformers
    python examples/society_language_model.py [--model NAME] [--users N] [--rounds N]
"""

import argparse

import jax
import pandas as pd

from jaxsim.envs import society


def load_player(model):
    from transformers import pipeline

    generate = pipeline("text-generation", model, dtype="float32")

    def player(prompt):
        chat = [{"role": "user", "content": prompt}]
        output = generate(chat, max_new_tokens=16, do_sample=False)
        return output[0]["generated_text"][-1]["content"]

    return player


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--users", type=int, default=8, help="how many the model plays")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args(arguments)

    env, users = society.Society(), list(range(options.users))
    run = society.start(env, society.recommenders.Factorisation(), jax.random.key(0))
    run, _ = run.advance(20)  # so that the users have memories, and have heard of films
    run = run.replace(state=society.interventions.set_activity(env, run.state, 1, users))
    players = dict.fromkeys(users, load_player(options.model))
    _, transcript = society.roleplay.play(run, players, options.rounds)

    table = pd.DataFrame([vars(exchange) | {"legal": exchange.legal} for exchange in transcript])
    print(transcript[-1].prompt, end="\n\n")
    print(table[["round", "user", "kind", "reply", "choice"]].to_string(index=False), end="\n\n")
    print(table.groupby("kind")["legal"].agg(legal="sum", replies="size"))
    print(f"{table['legal'].sum()} of {len(table)} replies were legal.")


if __name__ == "__main__":
    main()
