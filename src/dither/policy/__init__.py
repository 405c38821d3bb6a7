"""What the owner declares. All of it is public."""
