# Used only if the Secret does not exist yet.
password: first
