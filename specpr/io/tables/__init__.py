"""Text and workbooks as cells, cells as numbers, and tables as labelled data."""
