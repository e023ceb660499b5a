"""`tabyard eval`: runs tasks on several models and engines, and compares the results."""
