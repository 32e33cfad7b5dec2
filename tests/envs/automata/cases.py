from tests.envs.catalogue import Case

SMALL = {"height": 6, "width": 7, "p": 0.3, "f": 0.05}
CHANGES = {"height": 33, "width": 5, "p": 0.1, "f": 0.3, "neighbours": 8}
CHANGES |= {"start_trees": 0.2, "start_burning": 0.3}

CASES = {
    "forest_fire": Case(SMALL, CHANGES | {"edges": "open"}),
    "helicopter": Case(SMALL, CHANGES | {"edges": "wrap"}),
}
