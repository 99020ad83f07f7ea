"""From a file to the members that hold data, through gzip and ZIP."""
