from tests.envs.catalogue import Case

CASES = {
    "society": Case(
        settings={"num_users": 6, "num_items": 12},
        changes={
            "num_users": 7,
            "num_items": 13,
            "graph": "empty",
            "links": [(0, 1)],
            "reward": "valence",
            "role_probability": 0.9,
            "activity_scale": 0.5,
            "activity_exponent": 3.0,
            "quality_spread": 1.0,
            "item_noise": 1.0,
            "graph_noise": 5.0,
            "taste_weight": 1.0,
            "memory_weight": 20.0,
            "watch_cost": 1.0,
            "rating_noise": 2.0,
        },
        inert=("chunk_size",),
        steps=24,  # As the other shared tests play, so that they share a program.
    )
}
