"""What stands between the store and a figure: busy addresses, and too few reports."""
