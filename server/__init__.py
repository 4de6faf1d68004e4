"""The web app, the gateway to Label Studio, background jobs and the command line."""
