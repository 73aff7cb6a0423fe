"""What is simulated, and the engines that simulate it."""
