from tests.envs.catalogue import Case

WINDOW = {"observation": "window"}
CHANGES = {"slip": 0.9, "observation": "map", "radius": 1}

CASES = {
    "go_right": Case(settings={}, changes={}, random_start=False),
    "grid": Case(WINDOW, CHANGES | {"layout": "A.L\n..G"}, random_start=False),
    "four_rooms": Case(WINDOW, CHANGES, random_start=False),
    "maze": Case(settings={}, changes=CHANGES | {"height": 5, "width": 7}),
}
