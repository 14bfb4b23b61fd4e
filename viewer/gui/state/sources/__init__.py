"""An open project: its buffers, its builds, what the user has allowed, and the work that follows a build."""
