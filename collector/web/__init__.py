"""The server, its front and the Flask application."""
