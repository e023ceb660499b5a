"""What belongs to a caller and not to one of its sessions: rate limits, budgets, secrets, tokens and saved logins."""
