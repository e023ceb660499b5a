"""Everything that talks to a language model: the client, the fallback for `act`, and the loop of `tabyard agent`."""
