"""Accounts, roles in studies, invitations and API tokens."""
