"""The processes that outlive the executor: the shim, and the keeper that it forks for each running try.

They import only the standard library and `linux`, so that a keeper is small and quick to fork.
"""
