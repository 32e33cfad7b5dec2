import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import jaxsim

CLEAN = "#####\n#A.L#\n#..G#"


def grid(layout):
    return jaxsim.make("grid", layout=layout)


@pytest.mark.parametrize(
    "typed",
    [
        "\n\n    #####\n    #A.L#\n    #..G#\n    \n",
        "#####\n\t\t#A.L#  \n\t#..G#\u00a0",
        CLEAN.replace("\n", "\r\n") + "\r\n",
        CLEAN.replace("\n", "\r"),
        CLEAN.lower(),
        "\ufeff" + CLEAN,
    ],
)
def test_a_layout_as_people_type_it_reads_the_same(typed, key):
    env = grid(typed)
    assert env == grid(CLEAN)
    assert env.render(env.init(key)) == CLEAN


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        (" \n", "empty"),
        ("\n#A#\n#.\n#G#", r"ragged: line 3 \('#\.'\) has 2 cells, but line 2 has 3"),
        ("#A\n#.#\n#G#", "ragged: line 1"),
        ("A.\n\n.G", "ragged: line 2"),
        ("A..\n.xG", "'x' on line 2"),
        ("A G", "' ' on line 1"),
        ("...\n..G", "no start on lines 1 to 2"),
        ("A..\nA.G", "second start on line 2"),
        ("A..", "no goal on line 1"),
        ("A.\n##\n.G", "no reachable goal.*line 1.*line 3"),
        ("ALG", "no reachable goal"),
        ("A" + "." * 1000 + "G", "at most 1,000"),
        (["A.G"], "must be text"),
    ],
)
def test_a_bad_layout_is_refused_with_its_line(layout, message):
    with pytest.raises(jaxsim.InputError, match=message):
        grid(layout)


@given(
    st.lists(st.sampled_from("....#L"), min_size=18, max_size=18).flatmap(
        lambda cells: st.permutations([*cells, "A", "G"])
    )
)
def test_a_layout_is_accepted_exactly_if_floor_joins_start_and_goal(symbols):
    cells = np.reshape(symbols, (4, 5))
    regions, _ = ndimage.label(np.isin(cells, [".", "A", "G"]))
    text = "\n".join(map("".join, cells))
    if regions[cells == "A"] == regions[cells == "G"]:
        assert grid(text).layout == text
    else:
        with pytest.raises(jaxsim.InputError, match="no reachable goal"):
            grid(text)
