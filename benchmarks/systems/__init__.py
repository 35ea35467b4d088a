"""What is measured: Nightrun, its peers and a bare spawner, behind one interface."""
