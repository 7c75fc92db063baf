"""Finished results for viewers, who read them and never query the responses."""
