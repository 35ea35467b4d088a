"""The forecaster: each gateway's own process for the snapshot and the standing forecast."""
