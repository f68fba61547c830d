"""The single and the vector env, each written once for all worlds."""
