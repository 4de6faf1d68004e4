"""A study: its tables, imports, queue, answers, agreement and exports."""
