"""Whole analyses, with every check and note: what the command's tasks and `npexp.infer` and its like both call."""
