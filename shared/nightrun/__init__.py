"""What every part of Nightrun shares: the model, messages, file formats and the runtime."""
