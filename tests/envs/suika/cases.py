from tests.envs.catalogue import Case

CASES = {
    "suika": Case(
        settings={"slots": 32},
        changes={
            "gravity": 100.0,
            "friction": 0.05,
            "line": 100.0,
            "points": [1] * 11,
            "observation": "columns",
            "continuous": True,
            "slots": 40,
        },
        inert=("image_size",),  # with the default observation; test_observations.py covers it
        steps=24,
    )
}
