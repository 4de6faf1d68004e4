"""What a study has found: every note's scores, and the shares that rest on them."""
