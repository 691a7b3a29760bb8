CASES = []
EXEMPT = {"report", "summary"}
