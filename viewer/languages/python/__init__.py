"""Reading Python without running it: what Triton, Numba and the hosts that are written in Python share."""
