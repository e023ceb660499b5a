apiVersion: v2
name: tabyard
description: A browser runtime for AI agents, with a single-use pod for each session.
type: application
version: 0.1.0
appVersion: 0.1.0
# The gateway's preStop hook is a sleep action.
kubeVersion: ">=1.30.0-0"
