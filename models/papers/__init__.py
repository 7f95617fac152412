"""Every model of the two papers, fitted in batch behind the one interface in `base`."""
