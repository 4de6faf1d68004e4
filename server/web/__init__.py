"""The Flask app: a blueprint per audience, and the gateway to Label Studio."""
