message: two
