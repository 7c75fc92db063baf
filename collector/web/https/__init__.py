"""HTTPS without a proxy: certificates, ordering them by ACME, and the redirect from port 80."""
