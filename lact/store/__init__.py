"""Run folders and the files that commands write."""
