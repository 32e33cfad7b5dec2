from tests.envs.catalogue import Case

CASES = {"go_right": Case(settings={}, changes={}, random_start=False)}
