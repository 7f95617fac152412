"""The papers' algorithms as the streaming engine runs them: MGM, BPR and LC-POI."""
