"""The worker: a pod that runs one session's browser. It gets secrets and files from a gateway, as calls need them."""
