"""The standing forecast: the live state, played forward part by part. Nothing here does input or output."""
