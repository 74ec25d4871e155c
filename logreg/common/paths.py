"""This module locates the folders that are installed with the package."""

from pathlib import Path

PACKAGE_DIR = Path(__file__).parents[1]

# The folder of app.py, pages/ and sample_data/. A wheel carries it inside the package, and a
# checkout has these files beside the package.
DASHBOARD_DIR = PACKAGE_DIR / "dashboard"
if not DASHBOARD_DIR.is_dir():
    DASHBOARD_DIR = PACKAGE_DIR.parent
