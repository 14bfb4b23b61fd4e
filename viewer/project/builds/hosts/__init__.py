"""The options with which a host program builds its kernels as it runs."""
