"""Python's side of a Python plugin, in the process that runs it. framework/python calls it."""
