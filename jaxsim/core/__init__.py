"""The Env contract, spaces, keys, and the driver that runs batches of episodes."""
