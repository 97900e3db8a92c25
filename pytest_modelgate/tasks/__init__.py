"""One module for each kind of target.

To add a task, subclass `data.target_type.Target`, list its reader in `registry.TASKS`, and add its
metrics to `metrics.builtin`.
"""
