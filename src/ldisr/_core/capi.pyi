VERSION: int
table: object
