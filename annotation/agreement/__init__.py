"""How far a study's nurses agree."""
