"""The main window's menus, and what their entries do."""
