"""The web page that shows runs."""
