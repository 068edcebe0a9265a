"""Support vector machines, linear and with a kernel."""
