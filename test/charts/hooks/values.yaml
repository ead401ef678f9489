image: sandbox/ok
message: one
