"""What is shown: figures, the HTML report and terminal tables."""
