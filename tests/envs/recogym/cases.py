from tests.envs.catalogue import Case

CASES = {
    "recogym": Case(
        # Ads differ widely in this world, so that a change to their click rates soon shows.
        settings={"num_products": 6, "K": 3, "sigma_omega_initial": 4.0},
        changes={
            "num_products": 7,
            "K": 2,
            "random_seed": 1,
            "prob_organic_to_bandit": 0.5,
            "prob_bandit_to_organic": 0.5,
            "prob_leave_organic": 0.3,
            "prob_leave_bandit": 0.3,
            "sigma_omega_initial": 1.0,
            "sigma_omega": 1.0,
            "sigma_mu_organic": 1.0,
            "change_omega_for_bandits": True,
            "number_of_flips": 2,
            "normalize_beta": True,
            "time_generator": "normal",
        },
        inert=("with_ps_all", "num_users", "num_clusters", "phi_var"),
        steps=1000,  # Clicks are rare.
    )
}
