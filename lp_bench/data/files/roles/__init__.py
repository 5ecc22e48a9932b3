"""What the columns of a table of links mean: its ends, sides, time, weight and labels."""
