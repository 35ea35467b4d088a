"""Seeded nights of the real services under faults. See docs/development/fault-simulation.md."""
