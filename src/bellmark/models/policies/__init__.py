"""Every kind of policy."""
