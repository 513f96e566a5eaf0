"""Where samples come from: public data sets, folders, lists, array files and sheets."""
