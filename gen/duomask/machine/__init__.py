"""The one model of a core: what its instructions mean, how a call runs on it, and which words meet on the way."""
