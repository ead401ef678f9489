password: second
