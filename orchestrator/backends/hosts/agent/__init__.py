"""tpuyard's agent, which runs commands on one host of a TPU. docs/agent.md describes it.

This package goes to the hosts as a zip file, so it uses only relative imports and Python 3.8's own library.
"""
