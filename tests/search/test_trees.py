import chex
import jax
import jax.numpy as jnp
import mctx
import numpy as np

from jaxsim.search.trees import grow

EDGES, SIMULATIONS = 3, 24


def visit(state):
    draws = jax.random.normal(jax.random.fold_in(jax.random.key(0), state), (EDGES + 2,))
    return draws[:EDGES], draws[-2], draws[-1]


def expand(state, edge, _=None):
    state = state * EDGES + edge + 1
    logits, value, reward = visit(state)
    discount = jnp.where(state % 2, -1.0, 0.9)
    output = {"reward": reward, "discount": discount, "prior_logits": logits, "value": value}
    return mctx.RecurrentFnOutput(**output), state


def puct(visits, values, logits):
    bonus = jax.nn.softmax(logits) * jnp.sqrt(1 + visits.sum()) / (1 + visits)
    return jnp.argmax(values + 3 * bonus).astype(jnp.int32)


def select(edges, node):
    return puct(edges.visits, edges.values, edges.priors)


def select_for_mctx(key, tree, node, depth=0):
    return puct(tree.children_visits[node], tree.qvalues(node), tree.children_prior_logits[node])


def root_of(state):
    logits, value, _ = visit(state)
    return mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)


def test_grows_the_same_trees_as_mctx():
    states = jnp.arange(6, dtype=jnp.int32)
    expected = jax.jit(
        lambda states: mctx.search(
            None,
            jax.random.key(0),
            root=jax.vmap(root_of)(states),
            recurrent_fn=lambda _, key, edges, states: jax.vmap(expand)(states, edges),
            root_action_selection_fn=select_for_mctx,
            interior_action_selection_fn=select_for_mctx,
            num_simulations=SIMULATIONS,
        )
    )(states)
    nested = jax.vmap(jax.vmap(lambda state: grow(root_of(state), select, expand, SIMULATIONS)))
    trees = jax.device_get(jax.jit(nested)(states.reshape(2, 3)))
    trees = jax.tree.map(lambda leaf: leaf.reshape(6, *leaf.shape[2:]), trees)
    qvalues = expected.children_rewards + expected.children_discounts * expected.children_values
    chex.assert_trees_all_close(trees, expected.replace(extra_data=qvalues), atol=1e-5)
    assert len(np.unique(trees.parents, axis=0)) == 6
