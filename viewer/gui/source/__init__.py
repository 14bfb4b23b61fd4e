"""The workbench: the editor, the listings, the options, and the tabs that only a source has."""
