"""The life of a try on an agent, from its `Start` to its result. Begin with `phases`."""
