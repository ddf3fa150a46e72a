"""Results as files and frames for other programs: JSON, CSV, Parquet, SQLite and charts."""
