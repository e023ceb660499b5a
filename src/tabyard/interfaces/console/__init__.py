"""The web console, in which a person watches and takes over sessions, and the socket for the bridge script."""
