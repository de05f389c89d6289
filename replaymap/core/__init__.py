"""The shared vocabulary: requests, replies, neutral queries and records, categories and terms."""
