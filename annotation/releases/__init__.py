"""What a lead releases to modellers: frozen bundles, each with its data card."""
