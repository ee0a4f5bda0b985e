"""Other ways to make the same samples.

A peer's functions take a task, a device and a batch size, and give the Forms that it has.
"""

# Each module, and its name in the tables.
PEERS = {
    "baseline": "the original loops",
    "devito": "Devito",
    "deepwave": "Deepwave",
    "scipy": "SciPy's sparse LU",
    "jax": "JAX",
    "torch": "`torch.compile`",
}
