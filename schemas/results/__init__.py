"""What the API returns. None of it is ever signed."""
