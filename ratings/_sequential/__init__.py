"""Sequential testing: the verdict, and what it rests on."""
