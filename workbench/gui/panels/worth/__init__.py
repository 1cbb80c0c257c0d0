"""What a pass is worth: latency, kernel calls and compile time, with it and without."""
