"""Works out when a schedule is due."""
