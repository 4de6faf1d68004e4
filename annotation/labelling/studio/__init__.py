"""Label Studio: its client, each nurse's seat in it, and what its screen shows and sends."""
