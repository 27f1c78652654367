"""Shared widgets. With the pages, the only importer of streamlit."""
