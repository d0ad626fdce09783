"""The dashboard and the webhook endpoint."""
