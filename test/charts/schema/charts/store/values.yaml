mode: memory
