"""Both sides of the push service: those who call it, and stand-ins for the gateways it calls."""
