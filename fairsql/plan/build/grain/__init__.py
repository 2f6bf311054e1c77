"""What one row of the output stands for."""
