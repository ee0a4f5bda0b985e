"""Other ways to make the same samples. Each peer's module offers `solvers(task, device, batch)`."""

# The word that begins a module's name, and the peer's name in the tables.
PEERS = {
    "baseline": "the original loops",
    "devito": "Devito",
    "deepwave": "Deepwave",
    "scipy": "SciPy's sparse LU",
    "jax": "JAX",
    "torch": "`torch.compile`",
}
