"""`tabyard replay --rows`: runs a flow for each row of a CSV file, with a journal so that none is sent twice."""
