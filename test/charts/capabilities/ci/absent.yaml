api: absent.example.com/v2
