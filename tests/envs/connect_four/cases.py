from tests.envs.catalogue import Case

CASES = {"connect_four": Case(settings={}, changes={}, random_start=False)}
