"""Other ways to make the same samples. Each module offers `solvers(work, device, batch)`."""
