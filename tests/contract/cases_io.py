CASES = []
EXEMPT = {"save", "export"}
