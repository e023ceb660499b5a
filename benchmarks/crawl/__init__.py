"""Crawls at scale, as the sites see them: a manual that is killed and resumed, and many hosts with few open files."""
