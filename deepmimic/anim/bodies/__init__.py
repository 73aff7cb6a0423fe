"""Bodies of any build that have the stock humanoid's joints, and its clips on them."""
