"""Seeded nights of the real services under faults. See docs/fault-simulation.md."""
