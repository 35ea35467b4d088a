"""How runs wait in line for locks, resources, queues and agents, and get them."""
