"""What only voices need: whether recordings are their speaker's, and enrolling for one command."""
