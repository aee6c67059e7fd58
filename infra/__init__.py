"""Storage, the store, the Dask cluster and Prefect."""

import os

# Prefect reports to its maker on import and when a flow is defined, so no later place would do.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
