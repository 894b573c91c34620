"""What the columns of users' tables mean, and the numbers that they become."""
