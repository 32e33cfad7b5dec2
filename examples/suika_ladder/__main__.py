"""The Suika ladder: a published study's agents, and ours, on the same fruit sequences.

python examples/suika_ladder [--size quick|full|study] [--out FOLDER]

An interrupted run goes on from its folder.
"""

import argparse
from pathlib import Path

import pictures
import rungs
import scores
from sizes import SIZES

import jaxsim


def main(folder, sizes):
    ladder = rungs.climb(folder, sizes)

    table = scores.ladder_table(folder, ladder, sizes)
    table.to_csv(folder / "ladder.csv", index_label="name")
    pictures.draw_ladder(table, sizes.games, folder / "ladder.png")
    print(table.to_string(index=False, na_rep="", float_format="{:,.2f}".format), flush=True)

    curve = scores.curve_table(folder, ladder, sizes)
    curve.to_csv(folder / "value_weight.csv", index=False)
    pictures.draw_curve(curve, sizes.curve_games, folder / "value_weight.png")
    print(curve.to_string(index=False, float_format="{:,.2f}".format), flush=True)

    games = {r.label: scores.first_game(folder, name, r, sizes) for name, r in ladder.items()}
    jaxsim.play.Animation(games, frames=110, scale=0.44).save(folder / "ladder.gif")
    print(f"The tables, charts and animation are in {folder}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", choices=SIZES, default="full")
    parser.add_argument("--out", type=Path, default=Path("runs/suika_ladder"), metavar="FOLDER")
    options = parser.parse_args()
    jaxsim.use_all_cores()
    main(options.out / options.size, SIZES[options.size])
