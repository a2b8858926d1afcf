"""`matchbench deploy`: a folder that runs one pipeline without torch and without matchbench."""
