"""From operations on shares to instructions in which no two conflicting values follow each other."""
