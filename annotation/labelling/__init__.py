"""Which phrase each nurse gets, and what becomes of her answers."""
