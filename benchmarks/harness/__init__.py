"""What every benchmark needs: an installation, its database, its processes' usage, and clients to drive it."""
